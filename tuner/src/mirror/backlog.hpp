#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "mirror/archive.hpp"
#include "store/folder.hpp"

namespace ratchet::mirror {

/// The checkpoints and logs that a restored folder still lacks. Any thread may call it, and one at a time may
/// fetch.
class Backlog {
 public:
  struct Entry {
    store::Folder experiment;
    std::filesystem::path path;
    Item item;
    core::CheckpointName name;  ///< of a log, only the trial
  };

  /// Is told of an entry that cannot be restored.
  using OnDamage = std::function<void(const Entry&, const Piece&)>;

  /// What the experiment's database lists and the inventory has, but the folder lacks; the best trials'
  /// first. `prefix` leads from the head's folder to the experiment's.
  static std::vector<Entry> lacking(const store::Folder& head, const std::string& prefix,
                                    const Inventory& inventory);

  void add(std::vector<Entry> entries);
  std::size_t size() const;
  bool has(const std::filesystem::path& path) const;
  bool has_any_in(const std::filesystem::path& folder) const;

  /// Whether this path is still to come. If so, the files of its trial come next.
  bool hurry(const std::filesystem::path& path);
  /// Hurries it, and waits. Throws std::runtime_error if fetching fails for long.
  void await(const std::filesystem::path& path);
  /// Nothing more will be fetched, so nobody must wait.
  void give_up();
  /// It is no longer wanted, and will not appear after this returns.
  void forget(const std::filesystem::path& path);

  /// Restores some entries, the hurried ones first. `parent` is for files on their way.
  void fetch_some(Archive& archive, const std::filesystem::path& parent, const OnDamage& on_damage);

 private:
  std::vector<Entry> next_batch();
  void fetch(Archive& archive, const std::filesystem::path& parent, const OnDamage& on_damage);
  void put_in_place(const Entry& entry, const std::filesystem::path& made);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::filesystem::path, Entry> entries_;
  std::deque<std::filesystem::path> order_;  ///< may name some that are gone
  std::deque<std::filesystem::path> hurried_;
  std::int64_t failures_ = 0;
  std::string problem_;
};

}  // namespace ratchet::mirror

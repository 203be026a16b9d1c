#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "core/head_io.hpp"
#include "store/folder.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::head {

/// Modes and times do not count, since a copy of the experiment's folder may have others.
bool holds_exactly(const std::filesystem::path& folder, const Manifest& manifest);

/// The checkpoint folders of one experiment. Its calls block on the disk, and come one at a time.
class CheckpointFiles {
 public:
  /// `stored` are the rows that earlier heads have left.
  CheckpointFiles(store::Folder folder, const std::vector<core::CheckpointRecord>& stored);

  /// Where a large checkpoint is put as it arrives. Any thread may ask.
  std::filesystem::path incoming(TransferId transfer) const;
  /// Everywhere that this checkpoint's files may be, now or in a moment. Any thread may ask.
  std::vector<transfer::LocalFolder> places_of(const core::Publication& checkpoint) const;

  /// Writes, syncs, renames, and syncs the parents: each step for the whole batch, so that they share the
  /// syncs.
  void publish(const std::vector<core::Publication>& batch);

  /// Where the files of a checkpoint are once it has lost its name.
  struct Removed {
    std::filesystem::path path;
    bool is_set_aside = false;  ///< and so the user's; otherwise the caller deletes them at leisure
  };
  /// Frees the checkpoint's name. One that an earlier head saved is set aside unless its files are those that
  /// its row lists: it may be the row that is damaged, or older than the folder.
  Removed remove(const core::CheckpointName& name);

 private:
  std::filesystem::path new_name();
  std::filesystem::path draft(const core::Publication& checkpoint);

  store::Folder folder_;
  std::map<core::CheckpointName, std::shared_ptr<const Manifest>> inherited_;
  std::uint64_t names_ = 0;
  std::set<TrialId> rooted_;  ///< trials whose folders are known to be durable
};

}  // namespace ratchet::head

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "mirror/writer.hpp"
#include "store/change_log.hpp"
#include "store/folder.hpp"

namespace ratchet::mirror {

/// Works out a mirror's next state from a head's folder. It takes only what it knows by name: the queue, the
/// databases, the checkpoints that they list, the logs and the list of machines. So it takes no key.
class Collector {
 public:
  struct Hooks {
    /// Whether this path, which is in the mirror, has not been restored yet.
    std::function<bool(const std::filesystem::path&)> is_awaited;
    std::function<void(std::string)> warn;
  };

  /// `machines` is the provider's list of machines, from the head's folder.
  Collector(store::Folder head, std::filesystem::path machines, Hooks hooks)
      : head_(std::move(head)), machines_(std::move(machines)), hooks_(std::move(hooks)) {}

  /// For the Store of this experiment. Any thread may ask.
  std::shared_ptr<store::ChangeLog> log_for(const store::Folder& experiment);

  /// Empties `outbox`, and puts the new objects there. The update must be published before the next call.
  Writer::Update collect(const Writer& writer, bool is_snapshot, const std::filesystem::path& outbox);

 private:
  class Round;
  using FileTimes = std::vector<std::filesystem::file_time_type>;

  store::Folder head_;
  std::filesystem::path machines_;
  Hooks hooks_;
  std::mutex mutex_;
  std::map<std::filesystem::path, std::shared_ptr<store::ChangeLog>> logs_;
  /// The experiments that no head had open when they were last collected, with the times of their databases.
  std::map<std::string, FileTimes> resting_;
  std::set<std::string> damaged_;  ///< the path and version of each checkpoint that does not match its row
  std::set<std::string> unreadable_;
};

}  // namespace ratchet::mirror

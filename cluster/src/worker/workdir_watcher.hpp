#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "messages/plan.hpp"
#include "messages/to_head.hpp"
#include "os/inotify.hpp"
#include "os/loop.hpp"

namespace ratchet::worker {

/// Watches the folder in which one experiment's trials run, and tells the head of files that are written
/// there while they do. The head works out whether trials share one; see `core::SharedFiles`.
///
/// It leaves out code, settings, hidden files, Ratchet's own folders and `checkpoint.dir`. It never opens a
/// file, since another worker's watcher would take that for a trial's reading.
class WorkdirWatcher {
 public:
  WorkdirWatcher(os::Loop& loop, const Program& program, std::filesystem::path folder,
                 std::function<void(msg::Rewritten)> tell);

  /// Says that an attempt may write from now on, or will write no more.
  void add(AttemptId attempt);
  void remove(AttemptId attempt);
  bool is_idle() const { return attempts_.empty(); }

 private:
  struct File {
    std::uint64_t size = 0;
    std::int64_t modified = 0;
    bool was_replaced = false;  ///< so it does not only grow
    bool was_read = false;
    std::int64_t writes = 0;
    std::int64_t turn = 0;        ///< of its last write
    bool is_taken_over = false;   ///< it has been read in a later turn
    bool was_read_first = false;  ///< and then written, which has not been told yet
  };

  void listen(os::Loop& loop);
  void watch_tree(const std::string& prefix);
  void take_events();
  void tell_news();

  std::filesystem::path folder_;
  std::string exempt_;  ///< paths that start with this
  std::set<std::string> code_;
  std::function<void(msg::Rewritten)> tell_;
  os::Inotify inotify_;
  std::size_t folders_ = 0;
  std::int64_t turn_ = 0;  ///< counts the attempts that have begun
  std::set<std::string> written_in_;
  std::set<AttemptId> attempts_;
  std::map<std::string, File> files_;
  std::set<std::string> news_;
  os::Timer timer_;
  os::Timer rest_;
  os::Loop::Subscription readable_;
};

}  // namespace ratchet::worker

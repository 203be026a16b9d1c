#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/inotify.hpp"
#include "script/script_io.hpp"

namespace ratchet::script {

/// Sees a script's output and its writes in the order in which they happen, however late this process wakes.
///
/// The output goes into a named pipe, which one inotify instance watches together with the folder, so both
/// kinds of event are in one queue. The pipe holds a single write, so each of its events stands for the one
/// piece that can be read next. Where the system cannot do this, output only seems to come when it is read.
class SignWatcher {
 public:
  /// With an empty `pipe` there is no output. With an empty `folder` nothing is watched, and the pipe is an
  /// ordinary one.
  SignWatcher(const std::filesystem::path& pipe, const std::filesystem::path& folder,
              std::set<std::string> grafts, bool watches_reads);

  /// Adds a folder in which these links count as folders. They may overlap with the script's own folder.
  void watch_exports(const std::filesystem::path& folder, const std::set<std::string>& links);

  /// For the script; -1 if there is no output.
  int output() const { return write_end_.get(); }
  /// The descriptors to poll, each of which may be -1, and the time by which to ask again in any case.
  int events() const { return inotify_ ? inotify_->descriptor() : -1; }
  int unannounced_output() const {
    return is_announced_ || expect_event_by_ < kForever ? -1 : read_end_.get();
  }
  Seconds ask_again_by() const { return expect_event_by_; }

  std::vector<Sign> take_signs();
  std::string read_output();
  /// Returns whether reads were being watched.
  bool end_watch_for_reads();
  /// Whether some process under `shell` prints to a pipe or a terminal other than ours, or the order is
  /// unknown.
  bool is_output_relayed(pid_t shell) const;

 private:
  void watch_tree(const std::string& prefix);
  void take_event(const os::Inotify::Event& event, std::vector<Sign>& signs);
  bool has_unannounced_output();

  std::filesystem::path folder_;
  std::string exports_;  ///< with a slash at its end. Its files go by their whole paths
  std::set<std::string> grafts_;
  std::optional<os::Inotify> inotify_;
  os::Descriptor read_end_;
  os::Descriptor write_end_;
  bool watches_reads_;
  bool is_in_order_ = false;
  bool is_announced_ = false;  ///< a sign of output has been given, and its piece has not been read
  Seconds expect_event_by_ = kForever;
  int events_missed_ = 0;  ///< in a row
  std::set<std::string> being_written_;
  std::set<std::string> written_early_;  ///< while reads are watched
};

}  // namespace ratchet::script

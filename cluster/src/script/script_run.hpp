#pragma once

#include <deque>
#include <filesystem>
#include <optional>

#include "runner/trial.hpp"
#include "script/command_sequence.hpp"
#include "script/report_socket.hpp"
#include "script/state_folder.hpp"

namespace ratchet::script {

/// One attempt's shell commands on one node. It turns what the script does into a series of results and
/// copies of its state.
///
/// A script that calls `report` waits there, so its folder is copied on demand. Any other is *watched*: it
/// runs freely, and its folder is copied whenever that has changed and come to rest.
class ScriptRun {
 public:
  struct Item {
    bool is_copy = false;  ///< `save` now has something; otherwise it is a result
    Report report;
    Seconds seconds = 0;
  };

  /// Prepares the folders, and takes over SIGINT, SIGTERM and SIGCHLD.
  ScriptRun(const Setup& setup, const runner::TrialSettings& trial);

  /// Starts the script, or lets it return from `report`.
  void proceed();
  /// It has not started, or waits in `report`.
  bool at_rest() const { return !commands_.started() || reporter_; }

  /// Waits for a short while at most. True if `other` is readable.
  bool wait(int other);
  std::optional<Item> next();

  /// The status of waitpid(2), once all of its items have been taken.
  std::optional<int> exit_status() const { return items_.empty() ? status_ : std::nullopt; }
  const std::string& culprit() const { return commands_.culprit(); }
  /// Whether SIGINT or SIGTERM has come to this process.
  bool noticed() const { return noticed_; }

  /// Sends a watched script SIGINT, once, and not in the middle of a write.
  void interrupt();
  bool interrupted() const { return interrupted_; }

  /// After its exit. True if the folder has changed, and `save` now has something.
  bool copy_at_exit();

  /// Puts the state that belongs to the last result into `dir`. False if there is none. For the `last` save
  /// of a watched script it waits a moment, since many print an epoch's result before they save it.
  bool save(const std::filesystem::path& dir, bool last);

  void finish() { folder_.release(); }

 private:
  void take_signals();
  void take_report();
  void take_output();
  void add(Report report);
  void learn_habit();
  void watch();
  bool copy(const Fingerprint& fingerprint);
  void await_copy();
  void ask_for_save();

  const Setup& setup_;
  std::filesystem::path copy_dir_;
  StateFolder folder_;
  ReportListener listener_;
  CommandSequence commands_;
  os::Descriptor signals_;
  os::Descriptor output_;
  OutputReader reader_;

  std::optional<int> status_;
  std::optional<Reporter> reporter_;
  std::deque<Item> items_;
  Seconds step_began_at_ = 0;
  bool watched_;
  bool noticed_ = false;
  bool interrupted_ = false;
  bool copy_is_current_ = false;
  bool changed_for_report_ = false;
  int problems_shown_ = 0;

  Fingerprint seen_;      ///< at the last report, or the last time that it was watched
  Fingerprint reported_;  ///< at the last report, or the start
  Fingerprint copied_;
  Seconds seen_since_ = 0;
  Seconds watch_at_ = 0;
  double printed_at_ = os::unix_time();
  double last_step_ = 0;
  int saved_before_printing_ = 0;  ///< times in a row
  bool result_has_copy_ = false;
  bool has_copied_ = false;
};

}  // namespace ratchet::script

#pragma once

#include <filesystem>
#include <optional>

#include "runner/trial.hpp"
#include "script/command_sequence.hpp"
#include "script/export_folders.hpp"
#include "script/fixed_folder.hpp"
#include "script/report_socket.hpp"
#include "script/script_core.hpp"
#include "script/sign_watcher.hpp"

namespace ratchet::script {

/// One attempt's real commands and folder on one node, as a `ScriptCore` needs them.
class ScriptProcess final : public ScriptIo {
 public:
  /// Prepares the folders, and takes over SIGINT, SIGTERM and SIGCHLD. `setup` must outlive it.
  ScriptProcess(const Setup& setup, const runner::TrialSettings& trial);

  /// Waits until something happens, or until that time, and tells the core. True if `other` is readable.
  bool wait(ScriptCore& core, int other, Seconds until);
  /// Puts a snapshot's files into the empty folder `to`.
  void hand_over(SnapshotId id, const std::filesystem::path& to) const;
  /// Passes on the output that has been read.
  void flush_log();
  /// The attempt is over. Whatever the script has left in a fixed folder is recorded as its own.
  void finish();

  Seconds now() const override { return os::now(); }
  Seconds processor_seconds() const override;
  void start() override { commands_.start(watcher_.output()); }
  void release() override;
  void interrupt() override;
  std::vector<Sign> signs() override { return watcher_.take_signs(); }
  bool end_watch_for_reads() override { return watcher_.end_watch_for_reads(); }
  std::string read_output() override;
  bool is_output_relayed() override { return watcher_.is_output_relayed(commands_.first_process()); }
  std::vector<FileChange> look() override;
  bool take_snapshot(SnapshotId id) override;
  void drop_snapshot(SnapshotId id) override;
  ExportIo* exports() override { return exports_ ? &*exports_ : nullptr; }
  void log(const std::string& text) override;

 private:
  std::filesystem::path place_of(SnapshotId id) const {
    return work_dir_ / ("snapshot-" + std::to_string(id));
  }
  void take_report(ScriptCore& core);
  void take_signals(ScriptCore& core);

  std::filesystem::path work_dir_;
  std::optional<FixedFolder> fixed_;
  StateFolder folder_;
  std::optional<ExportFolders> exports_;
  SignWatcher watcher_;
  ReportListener listener_;
  CommandSequence commands_;
  os::Descriptor signals_;
  std::optional<Reporter> reporter_;
  std::string unlogged_;
  Seconds log_by_ = kForever;
  bool has_interrupted_ = false;
  bool has_exited_ = false;
  bool has_finished_ = false;
};

}  // namespace ratchet::script

#include "script/script_process.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <utility>

#include "os/local_socket.hpp"
#include "os/process_tree.hpp"
#include "os/scratch.hpp"
#include "script/arguments.hpp"
#include "script/private_folder.hpp"
#include "transfer/folder_writer.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;
using How = ScriptCore::Exit::How;

/// Output comes in small pieces, which are passed on together.
constexpr Seconds kLogDelay = 0.02;
constexpr std::size_t kLogBytes = 32 << 10;

/// Makes each output a part of the state, by a link. What a restored state has under its name moves there
/// first.
void link_outputs(const Setup& setup) {
  for (const auto& [name, output] : setup.outputs) {
    const fs::path link = fs::path(setup.state) / name;
    if (fs::is_directory(link)) {
      for (const fs::directory_entry& entry : fs::directory_iterator(link))
        fs::remove_all(output / entry.path().filename());
      copy_state(link, output);
      fs::remove_all(link);
    }
    fs::create_directories(link.parent_path());
    fs::create_directory_symlink(output, link);
  }
}

std::set<std::string> grafts_of(const Setup& setup) {
  std::set<std::string> grafts;
  for (const auto& [name, output] : setup.outputs) grafts.insert(name);
  return grafts;
}

fs::path others_folder(const runner::TrialSettings& trial) { return trial.work_dir / "checkpoint-of-others"; }

std::optional<FixedFolder> fixed_folder_of(const Setup& setup, const runner::TrialSettings& trial) {
  fs::create_directories(trial.work_dir / "work");
  for (const std::string& folder : setup.folders) fs::create_directories(folder);
  if (setup.script.dir.empty()) return std::nullopt;
  return FixedFolder(fill_text(setup.script.dir, {{"trial_id", {std::to_string(trial.id)}}}), trial.restore,
                     setup.node.count > 1 ? std::to_string(setup.node.master_port) : "");
}

StateFolder own_folder_of(const Setup& setup, const runner::TrialSettings& trial) {
  // So rank 0 may save while another still loads, and no other can spoil what it saves.
  if (setup.processes > 1) copy_state(setup.state, others_folder(trial));
  link_outputs(setup);
  return {setup.state, grafts_of(setup),
          setup.runs_in_state ? mirror_project(fs::current_path(), setup.state) : std::set<std::string>()};
}

std::optional<ExportFolders> exports_of(const Setup& setup, const runner::TrialSettings& trial) {
  if (setup.exports.folders.empty()) return std::nullopt;
  return ExportFolders(setup.exports, trial.work_dir);
}

CommandSequence commands_of(Setup setup, const runner::TrialSettings& trial, const fs::path& state) {
  os::Environment environment = os::this_environment();
  environment["RATCHET_CONFIG"] = trial.config.to_json();
  environment["RATCHET_ITERATION"] = std::to_string(trial.iteration);
  environment["RATCHET_SEED"] = std::to_string(trial.seed);
  environment["RATCHET_TRIAL_ID"] = std::to_string(trial.id);
  environment["RATCHET_WORK_DIR"] = trial.work_dir / "work";
  environment["RATCHET_CHECKPOINT_DIR"] = state;
  environment[kSocketVariable] = trial.work_dir / "socket";
  // The Rich library wraps lines at 80 columns. Where colours are forced it also redraws its bars by a timer,
  // so a value may first be shown under the next label.
  if (!setup.script.patterns.empty()) environment.insert({{"COLUMNS", "250"}, {"TTY_INTERACTIVE", "0"}});
  Words words = words_of(trial.config, setup.script.parameters);
  words["trial_id"] = {std::to_string(trial.id)};
  words["checkpoint_dir"] = {state};
  if (!setup.root.empty()) words[std::string(kRootWord)] = {setup.root};
  if (setup.runs_in_state) {
    setup.steps = setup.steps_to_run();
    for (job::Step& step : setup.steps) {
      const fs::path inside =
          fs::weakly_canonical(fs::current_path() / step.workdir).lexically_relative(fs::current_path());
      if (*inside.begin() != "..") step.workdir = (state / inside).lexically_normal();
    }
  }
  return {setup, std::move(environment), std::move(words),
          setup.script.dir.empty() ? others_folder(trial) : state};
}

How how_of(int status) {
  // A shell passes a signal on as 128 and its number.
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  return status == 0 ? How::clean : signal == SIGINT || signal == SIGTERM ? How::by_notice : How::failed;
}

}  // namespace

ScriptProcess::ScriptProcess(const Setup& setup, const runner::TrialSettings& trial)
    : work_dir_(trial.work_dir),
      fixed_(fixed_folder_of(setup, trial)),
      folder_(fixed_ ? StateFolder(fixed_->path(), {}, {}) : own_folder_of(setup, trial)),
      exports_(exports_of(setup, trial)),
      watcher_(setup.script.patterns.empty() ? "" : work_dir_ / "output",
               setup.saves || trial.iteration > 0 ? folder_.path() : "", grafts_of(setup),
               trial.iteration > 0),
      listener_(work_dir_ / "socket"),
      commands_(commands_of(setup, trial, folder_.path())),
      signals_(os::catch_signals({SIGINT, SIGTERM, SIGCHLD})) {
  if (exports_) watcher_.watch_exports(exports_->path(), exports_->names());
}

bool ScriptProcess::wait(ScriptCore& core, int other, Seconds until) {
  const bool is_followed = core.follows_script();
  const Seconds left = std::min({until, log_by_, is_followed ? watcher_.ask_again_by() : kForever}) - now();
  std::array<pollfd, 5> sources{{{other, POLLIN, 0},
                                 {signals_.get(), POLLIN, 0},
                                 {core.takes_reports() ? listener_.descriptor() : -1, POLLIN, 0},
                                 {is_followed ? watcher_.events() : -1, POLLIN, 0},
                                 {is_followed ? watcher_.unannounced_output() : -1, POLLIN, 0}}};
  ::poll(sources.data(), sources.size(), static_cast<int>(std::ceil(std::clamp(left, 0.0, 60.0) * 1000)));
  if (sources[2].revents != 0) take_report(core);
  if (sources[1].revents != 0) take_signals(core);
  if (now() >= log_by_) flush_log();
  return sources[0].revents != 0;
}

void ScriptProcess::take_report(ScriptCore& core) {
  std::optional<ReportListener::Call> call = listener_.accept();
  if (!call) return;
  reporter_ = std::move(call->reporter);
  call->infeasible ? core.on_exit({How::infeasible, *call->infeasible})
                   : core.on_report(std::move(call->report));
}

void ScriptProcess::take_signals(ScriptCore& core) {
  // A shell passes a notice on before it exits, so a signal is looked for again after each exit.
  std::optional<int> status;
  while (const int signal = os::next_signal(signals_)) {
    if (signal != SIGCHLD && !has_interrupted_) core.on_notice();
    if (signal == SIGCHLD && !status && !has_exited_)
      status = commands_.advance(core.is_stopping(), core.may_be_saving());
  }
  if (!status) return;
  has_exited_ = true;
  core.on_exit({how_of(*status), commands_.culprit() + ' ' + os::describe_exit(*status)});
  finish();
}

void ScriptProcess::finish() {
  flush_log();
  if (fixed_ && !std::exchange(has_finished_, true)) fixed_->record(StateFolder::list(fixed_->path()));
}

Seconds ScriptProcess::processor_seconds() const { return os::processor_seconds(commands_.first_process()); }

void ScriptProcess::release() {
  if (const std::optional<Reporter> reporter = std::exchange(reporter_, std::nullopt)) reporter->answer();
}

void ScriptProcess::interrupt() {
  has_interrupted_ = true;
  ::kill(0, SIGINT);  // It is as Ctrl-C would be. The guardian ignores it.
}

std::string ScriptProcess::read_output() {
  std::string bytes = watcher_.read_output();
  unlogged_ += bytes;
  if (log_by_ == kForever) log_by_ = now() + kLogDelay;
  if (unlogged_.size() >= kLogBytes) flush_log();
  return bytes;
}

void ScriptProcess::log(const std::string& text) {
  unlogged_ += "[ratchet: " + text + "]\n";
  flush_log();
}

void ScriptProcess::flush_log() {
  std::fwrite(unlogged_.data(), 1, unlogged_.size(), stdout);
  std::fflush(stdout);
  unlogged_.clear();
  log_by_ = kForever;
}

std::vector<FileChange> ScriptProcess::look() {
  std::vector<FileChange> changes = folder_.look();
  if (fixed_ && !changes.empty()) fixed_->record(folder_.listing());
  return changes;
}

bool ScriptProcess::take_snapshot(SnapshotId id) { return folder_.copy_to(place_of(id), place_of(id - 1)); }

void ScriptProcess::drop_snapshot(SnapshotId id) { os::remove_quietly(place_of(id)); }

// Nobody writes to a snapshot's files or to a checkpoint's, so they can be the same files.
void ScriptProcess::hand_over(SnapshotId id, const fs::path& to) const {
  Manifest manifest;
  for (const auto& [name, stamp] : StateFolder::list(place_of(id))) {
    manifest.push_back(stamp.entry);
    if (!transfer::create_unless_file(to, stamp.entry) &&
        ::link((place_of(id) / name).c_str(), (to / name).c_str()) != 0)
      fs::copy_file(place_of(id) / name, to / name);
  }
  transfer::set_modes_and_times(to, manifest);
}

}  // namespace ratchet::script

#include "script/script_run.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <utility>

#include <fmt/format.h>

#include "os/local_socket.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

/// How often a watched folder is looked at, and for how long it must stay the same.
constexpr Seconds kRest = 0.02;
/// A file that stays open, such as a log, must not keep the folder from ever being copied.
constexpr Seconds kOpenFileRest = 1;
constexpr int kMostProblems = 10;

/// Makes each output a part of the state, by a link. What a restored state has under its name moves there
/// first.
void link_outputs(const Setup& setup, const fs::path& state) {
  for (const auto& [name, output] : setup.outputs) {
    const fs::path link = state / name;
    if (fs::is_directory(link)) {
      for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(link), {})) {
        fs::remove_all(output / entry.filename());
        fs::rename(entry, output / entry.filename());
      }
      fs::remove(link);
    }
    fs::create_directories(link.parent_path());
    fs::create_directory_symlink(output, link);
  }
}

fs::path others_folder(const runner::TrialSettings& trial) { return trial.work_dir / "checkpoint-of-others"; }

StateFolder folder_of(const Setup& setup, const runner::TrialSettings& trial) {
  fs::create_directories(trial.work_dir / "work");
  for (const std::string& folder : setup.folders) fs::create_directories(folder);
  if (!setup.script.dir.empty()) {
    return {fill_text(setup.script.dir, {{"trial_id", std::to_string(trial.id)}}), trial.restore,
            setup.node.count > 1 ? std::to_string(setup.node.master_port) : ""};
  }
  const fs::path state = trial.restore.empty() ? trial.work_dir / "checkpoint" : trial.restore;
  fs::create_directories(state);
  // So rank 0 may save while another still loads, and no other can spoil what it saves.
  if (setup.processes > 1) fs::copy(state, others_folder(trial), fs::copy_options::recursive);
  link_outputs(setup, state);
  return StateFolder(state);
}

CommandSequence commands_of(const Setup& setup, const runner::TrialSettings& trial, const fs::path& state) {
  os::Environment environment = os::this_environment();
  environment["RATCHET_CONFIG"] = trial.config.to_json();
  environment["RATCHET_ITERATION"] = std::to_string(trial.iteration);
  environment["RATCHET_SEED"] = std::to_string(trial.seed);
  environment["RATCHET_TRIAL_ID"] = std::to_string(trial.id);
  environment["RATCHET_WORK_DIR"] = trial.work_dir / "work";
  environment["RATCHET_CHECKPOINT_DIR"] = state;
  environment[kSocketVariable] = trial.work_dir / "socket";
  Words words;
  for (const std::string& name : setup.script.parameters) words[name];
  for (const auto& [name, value] : trial.config) words[name] = word_of(value);
  words["trial_id"] = std::to_string(trial.id);
  words["checkpoint_dir"] = state;
  if (!setup.root.empty()) words[std::string(kRootWord)] = setup.root;
  return {setup, std::move(environment), std::move(words),
          setup.script.dir.empty() ? others_folder(trial) : state};
}

}  // namespace

ScriptRun::ScriptRun(const Setup& setup, const runner::TrialSettings& trial)
    : setup_(setup),
      copy_dir_(trial.work_dir / "copy"),
      folder_(folder_of(setup, trial)),
      listener_(trial.work_dir / "socket"),
      commands_(commands_of(setup, trial, folder_.path())),
      signals_(os::catch_signals({SIGINT, SIGTERM, SIGCHLD})),
      reader_(setup.script.patterns, setup.objective),
      watched_(!setup.script.patterns.empty() || (setup.objective.empty() && trial.iteration == 0) ||
               setup.node.rank > 0),
      seen_(folder_.fingerprint()),
      reported_(seen_),
      copied_(seen_) {
  std::signal(SIGIO, SIG_IGN);  // sent if the script opens a file while `being_written` has it
}

void ScriptRun::proceed() {
  if (!at_rest()) return;
  step_began_at_ = os::now();
  if (const std::optional<Reporter> reporter = std::exchange(reporter_, std::nullopt))
    return reporter->answer();
  os::Ends output;
  if (!setup_.script.patterns.empty()) {
    output = os::make_pipe();
    os::set_nonblocking(output.first);
  }
  commands_.start(std::move(output.second));
  output_ = std::move(output.first);
}

bool ScriptRun::wait(int other) {
  const bool watching = watched_ && setup_.saves && !status_ && !interrupted_;
  const Seconds limit = watching ? std::clamp(watch_at_ - os::now(), 0.0, 0.1) : 0.1;
  std::array<pollfd, 4> sources{{{other, POLLIN, 0},
                                 {signals_.get(), POLLIN, 0},
                                 {reporter_ ? -1 : listener_.descriptor(), POLLIN, 0},
                                 {output_.get(), POLLIN, 0}}};
  ::poll(sources.data(), sources.size(), static_cast<int>(limit * 1000) + 1);
  if (sources[3].revents != 0) take_output();
  if (sources[2].revents != 0) take_report();
  if (sources[1].revents != 0) take_signals();
  if (watching && watched_ && !status_ && items_.empty() && os::now() >= watch_at_) watch();
  return sources[0].revents != 0;
}

void ScriptRun::take_signals() {
  // A shell passes a notice on before it exits, so a signal is looked for again after each exit.
  std::optional<int> status;
  while (const int signal = os::next_signal(signals_)) {
    noticed_ = noticed_ || signal != SIGCHLD;
    if (signal == SIGCHLD && !status && !status_)
      status = commands_.advance(noticed_ || interrupted_, interrupted_ || (noticed_ && watched_));
  }
  if (!status) return;
  take_output();
  for (Report& report : reader_.read("\n").reports) add(std::move(report));
  output_ = {};
  status_ = status;
}

void ScriptRun::take_report() {
  auto accepted = listener_.accept();
  if (!accepted) return;
  watched_ = false;
  reporter_ = std::move(accepted->second);
  add(std::move(accepted->first));
  if (!setup_.saves) return;
  // What a script wrote for an earlier report is not this iteration's state.
  const Fingerprint fingerprint = folder_.fingerprint();
  changed_for_report_ = !fingerprint.empty && (reported_.recent || !fingerprint.same_as(reported_));
  seen_ = reported_ = fingerprint;
}

void ScriptRun::take_output() {
  std::array<char, 64 << 10> buffer;
  for (int reads = 0; reads < 16 && output_; ++reads) {
    const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size());
    if (count == 0) output_ = {};
    if (count <= 0) return;
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::fflush(stdout);
    OutputReader::Findings findings = reader_.read(bytes);
    if (!findings.reports.empty()) learn_habit();
    for (Report& report : findings.reports) add(std::move(report));
    for (const std::string& problem : findings.problems) {
      if (problems_shown_++ < kMostProblems) fmt::print(stderr, "[ratchet: {}]\n", problem);
    }
  }
}

// Some scripts print an epoch's result and then save, and others save, evaluate and then print. A change
// belongs to the result that is nearer to it in time.
void ScriptRun::learn_habit() {
  const double now = os::unix_time();
  last_step_ = now - std::exchange(printed_at_, now);
  const bool nearer = setup_.saves && folder_.fingerprint().written_at > now - last_step_ / 2;
  saved_before_printing_ = nearer ? saved_before_printing_ + 1 : 0;
  result_has_copy_ = false;
  if (nearer) copied_ = {};
}

void ScriptRun::add(Report report) {
  const Seconds now = os::now();
  items_.push_back({false, std::move(report), now - std::exchange(step_began_at_, now)});
}

std::optional<ScriptRun::Item> ScriptRun::next() {
  if (items_.empty()) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  copy_is_current_ = item.is_copy;
  return item;
}

void ScriptRun::watch() {
  const Seconds began_at = os::now();
  const Fingerprint fingerprint = folder_.fingerprint();
  watch_at_ = began_at + std::max(kRest, 50 * (os::now() - began_at));
  if (!fingerprint.same_as(seen_)) seen_since_ = began_at;
  seen_ = fingerprint;
  const Seconds rested = began_at - seen_since_;
  if (fingerprint.empty || fingerprint.same_as(copied_) || fingerprint.recent || rested < kRest) return;
  if (result_has_copy_ && saved_before_printing_ >= 2) return;  // this is the next result's
  if ((rested >= kOpenFileRest || !folder_.being_written()) && copy(fingerprint))
    items_.push_back({.is_copy = true});
}

bool ScriptRun::copy(const Fingerprint& fingerprint) {
  fs::remove_all(copy_dir_);
  fs::create_directory(copy_dir_);
  copy_is_current_ = false;
  if (!folder_.copy_to(copy_dir_, fingerprint)) return false;
  copied_ = fingerprint;
  result_has_copy_ = has_copied_ = true;
  return true;
}

void ScriptRun::interrupt() {
  if (!watched_ || interrupted_ || status_) return;
  for (const Seconds limit = os::now() + kOpenFileRest; os::now() < limit && folder_.being_written();)
    ::poll(nullptr, 0, 5);
  interrupted_ = true;
  ::kill(0, SIGINT);  // as Ctrl-C would; the guardian ignores it
}

bool ScriptRun::copy_at_exit() {
  const Fingerprint fingerprint = folder_.fingerprint();
  if (setup_.saves && !fingerprint.empty && !fingerprint.same_as(copied_))
    copy_is_current_ = copy(fingerprint);
  return copy_is_current_;
}

void ScriptRun::await_copy() {
  const Seconds patience = folder_.fingerprint().empty ? 0.25 : 2;
  const Seconds began_at = os::now();
  while (items_.empty() && !status_ &&
         os::now() < std::min(std::max(began_at, seen_since_) + patience, began_at + 20))
    wait(-1);
  if (!items_.empty() && items_.front().is_copy) next();
  if (exit_status() == 0) copy_at_exit();
  if (!has_copied_ && !interrupted_ && !status_) ask_for_save();
}

// It may be one that saves only on SIGINT, after it has finished its step.
void ScriptRun::ask_for_save() {
  interrupt();
  for (const Seconds limit = os::now() + 2 * last_step_ + 2; !status_ && os::now() < limit;) wait(-1);
  if (status_) copy_at_exit();
}

bool ScriptRun::save(const fs::path& dir, bool last) {
  if (reporter_) {
    if (!changed_for_report_ || !folder_.copy_to(dir, seen_)) return false;
    copied_ = seen_;
    return true;
  }
  if (last && !copy_is_current_ && commands_.started() && watched_) await_copy();
  if (!std::exchange(copy_is_current_, false)) return false;
  fs::rename(copy_dir_, dir);
  return true;
}

}  // namespace ratchet::script

#include "script/command_sequence.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "os/addresses.hpp"
#include "os/command.hpp"
#include "script/pipelines.hpp"
#include "script/report_socket.hpp"

namespace ratchet::script {
namespace {

// Untrapped, the shell would die of a signal at once, while its command is still saving. This way it waits
// for that command, tells its runner that there was a notice, and runs no further command.
constexpr std::string_view kPreamble =
    "trap 'ratchet_status=$?; kill -INT $PPID; exit $ratchet_status' INT TERM; ";

os::Spawn shell(const job::Step& step, os::Environment environment, const Words& words, bool is_read) {
  std::string text(kPreamble);
  if (!step.workdir.empty()) text += "cd " + os::shell_word(step.workdir) + " || exit; ";
  std::string command = step.wait ? "sleep " + std::to_string(step.wait->count())
                                  : failing_in_lists(fill_command(step.command, words, environment));
  os::Spawn spawn{.executable = "/bin/sh",
                  .argv = {"sh"},
                  .environment = std::move(environment),
                  .descriptors = {-1, STDOUT_FILENO, STDERR_FILENO},
                  .group = ::getpgrp()};
  // Only bash can tell that a pipe has failed. It is set to expand braces and escapes as /bin/sh does.
  if (const auto bash = has_pipe(command) ? os::find_program("bash") : std::nullopt) {
    std::error_code unknown;
    const bool is_sh = std::filesystem::equivalent(*bash, spawn.executable, unknown);
    spawn.executable = *bash;
    spawn.argv = {"bash", is_sh ? "-B" : "+B", is_sh ? "+O" : "-O", "xpg_echo", "-o", "pipefail"};
    command = forgiving_sigpipe(command);
    if (is_read && os::find_program("stdbuf")) command = unbuffering_filters() + command;
  }
  spawn.argv.insert(spawn.argv.end(), {"-e", "-c", text + command});
  return spawn;
}

/// What `torch.distributed` reads, but for the ranks themselves.
os::Environment group_variables(const Setup& setup) {
  const msg::Node& node = setup.node;
  return {{"WORLD_SIZE", std::to_string(node.count * setup.processes)},
          {"LOCAL_WORLD_SIZE", std::to_string(setup.processes)},
          {"NODE_RANK", std::to_string(node.rank)},
          {"GROUP_RANK", std::to_string(node.rank)},
          {"MASTER_ADDR", node.count > 1 ? node.master_address : "127.0.0.1"},
          {"MASTER_PORT", std::to_string(node.count > 1 ? node.master_port : os::free_port())}};
}

}  // namespace

CommandSequence::CommandSequence(const Setup& setup, os::Environment environment, Words words,
                                 const std::filesystem::path& others_folder) {
  const std::vector<job::Step> steps = setup.steps_to_run();
  const auto is_command = [](const job::Step& step) { return !step.wait; };
  const job::Step* last = &*std::find_if(steps.rbegin(), steps.rend(), is_command);
  const bool has_ranks = setup.processes > 1 || setup.node.count > 1;
  const std::string on_node = setup.node.count > 1 ? " on node " + std::to_string(setup.node.rank) : "";
  const bool is_read = !setup.script.patterns.empty();
  if (setup.node.rank > 0) environment[kSocketVariable].clear();

  for (const job::Step& step : steps) {
    Entry& entry = entries_.emplace_back();
    if (&step != last || !has_ranks) {
      const std::string name =
          steps.size() == 1 ? "the command" : "entry " + std::to_string(entries_.size()) + " of `run`";
      entry.push_back({name + on_node, shell(step, environment, words, is_read)});
      continue;
    }
    for (const auto& [name, value] : group_variables(setup)) environment[name] = value;
    for (std::int64_t local = 0; local < setup.processes; ++local) {
      environment["LOCAL_RANK"] = std::to_string(local);
      environment["RANK"] = std::to_string(setup.node.rank * setup.processes + local);
      entry.push_back({"rank " + environment["RANK"], shell(step, environment, words, is_read)});
      environment[kSocketVariable].clear();
      environment["RATCHET_CHECKPOINT_DIR"] = others_folder;
      words["checkpoint_dir"] = {others_folder};
    }
  }
}

void CommandSequence::start(int output) {
  output_ = output;
  started_ = true;
  start_entry();
}

void CommandSequence::start_entry() {
  Entry& entry = entries_.front();
  if (output_ >= 0) entry.front().command.descriptors = {-1, output_, output_};
  for (Process& process : entry) process.pid = os::spawn(process.command);
}

pid_t CommandSequence::first_process() const { return entries_.empty() ? 0 : entries_.front().front().pid; }

std::optional<int> CommandSequence::advance(bool stopping, bool patient) {
  if (!started_ || entries_.empty()) return std::nullopt;
  Entry& entry = entries_.front();
  for (Process& process : entry) {
    int status = 0;
    if (process.pid == 0 || ::waitpid(process.pid, &status, WNOHANG) != process.pid) continue;
    process.pid = 0;
    if (patient ? entry.front().pid != 0 : status == 0) continue;
    culprit_ = process.name;
    return status;
  }
  if (std::ranges::any_of(entry, [](const Process& process) { return process.pid != 0; }))
    return std::nullopt;
  entries_.pop_front();
  if (entries_.empty() || stopping) return 0;
  start_entry();
  return std::nullopt;
}

}  // namespace ratchet::script

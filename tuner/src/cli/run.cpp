#include "head/run.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <iostream>
#include <optional>

#include "cli/commands.hpp"
#include "dashboard/server.hpp"
#include "experiment/cluster/cluster_file.hpp"
#include "head/admission.hpp"
#include "head/queue.hpp"
#include "json/writer.hpp"
#include "mirror/archive.hpp"
#include "providers/hosts.hpp"
#include "report/names.hpp"
#include "report/progress_view.hpp"
#include "store/heartbeat.hpp"
#include "view/run_in_view.hpp"

namespace ratchet::cli {
namespace {

head::RunOptions::Listen parse_listen(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const char* end = text.data() + text.size();
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(text.data() + (colon + 1), end, port);
  if (colon == std::string::npos || colon == 0 || parsed.ec != std::errc() || parsed.ptr != end)
    throw InputError("--listen is `" + report::printable(text) +
                     "`, but it must be HOST:PORT, such as 0.0.0.0:7878");
  const bool bracketed = text.front() == '[' && text[colon - 1] == ']';
  return {bracketed ? text.substr(1, colon - 2) : text.substr(0, colon), port};
}

head::RunOptions options_of(const HeadFlags& flags, const std::filesystem::path& dir) {
  head::RunOptions options{dir, flags.workers,
                           flags.listen.empty() ? std::nullopt : std::optional(parse_listen(flags.listen)),
                           flags.advertise, scratch_folder(flags.scratch)};
  if (!flags.cluster.empty()) {
    const auto cluster = std::make_shared<providers::Cluster>(experiment::load_cluster(flags.cluster));
    if (flags.on_head_node) providers::move_to_head_node(*cluster);
    options.cluster = cluster;
    options.mirror = cluster->mirror;
    // A cloud provider's head may be on a laptop. Any other file that names a cloud says where all of it
    // runs.
    if (flags.on_head_node || !cluster->is_cloud()) options.cloud = cluster->cloud;
  } else if (!flags.advertise.empty() && flags.listen.empty()) {
    throw InputError("--advertise needs --listen or --cluster");
  }
  if (!flags.mirror.empty()) options.mirror = flags.mirror;
  return options;
}

void require_no_mirror_as_dir(const std::filesystem::path& dir) {
  if (!dir.empty() && mirror::names_mirror(dir))
    throw InputError(
        "--dir must be a folder of the head's own; to go on from a mirror, give that as --mirror");
}

std::unique_ptr<dashboard::Server> dashboard_for(const HeadFlags& flags, const std::filesystem::path& dir) {
  if (!flags.dashboard) return nullptr;
  auto server = std::make_unique<dashboard::Server>(std::vector{dir}, 0);
  std::cerr << "The dashboard is at " + server->address() + "\n";
  return server;
}

int run_experiment(const RunCommand& command) {
  const experiment::ExperimentFile file(command.file);
  require_no_mirror_as_dir(command.dir);
  const std::filesystem::path dir =
      command.dir.empty() ? std::filesystem::path("ratchet-results") / file.name(command.overrides)
                          : command.dir;
  auto [settings, flags] = head::load_given(file, command.overrides,
                                            command.fresh ? std::nullopt : std::optional(store::Folder(dir)));
  head::RunOptions options = options_of(command, dir);
  options.flags = std::move(flags);
  options.fresh = command.fresh;
  options.retry_failed = command.retry_failed;
  const auto dashboard = dashboard_for(command, options.dir);
  const store::Heartbeat heartbeat{store::Folder(options.dir)};
  const head::RunOutcome outcome = view::run_in_view(std::move(settings), options);

  if (command.for_python && !outcome.loose_ends.empty()) throw std::runtime_error(outcome.loose_ends);
  if (command.for_python) return outcome.signal != 0 ? 128 + outcome.signal : 0;
  const bool interrupted = outcome.state == core::ExperimentState::interrupted;
  if (interrupted) {
    std::cerr << "Interrupted. The same command goes on from here.\n";
  } else if (!outcome.worked && (outcome.error.empty() || outcome.failed_trials > 0)) {
    std::cerr << "There is nothing left to do. Raise num_samples, budget or stop to go on, or start again "
                 "with --fresh"
              << (outcome.failed_trials > 0 ? "; --retry-failed runs the failed trials again.\n" : ".\n");
  }
  if (!outcome.error.empty()) std::cerr << "ratchet: " << report::printable(outcome.error) << '\n';
  execute(StatusCommand{options.dir, command.json});

  if (!outcome.loose_ends.empty()) throw std::runtime_error(outcome.loose_ends);
  if (interrupted) return outcome.signal != 0 ? 128 + outcome.signal : 1;
  return outcome.state == core::ExperimentState::failed || (command.strict && outcome.failed_trials > 0) ? 1
                                                                                                         : 0;
}

}  // namespace

int execute(const RunCommand& command) {
  if (!command.for_python) return run_experiment(command);
  // If Python is killed, the trials are saved and nothing is left running. Standard error may be a terminal
  // that shows the progress, so an error goes to standard output, where Python reads it.
  ::prctl(PR_SET_PDEATHSIG, SIGRTMIN);
  try {
    return run_experiment(command);
  } catch (const std::exception& error) {
    const bool is_bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    std::cout << json::object("error", std::string(error.what()), "bad_input", is_bad_input) << '\n';
    return 1;
  }
}

int execute(const HeadCommand& command) {
  require_no_mirror_as_dir(command.dir);
  const head::RunOptions options = options_of(command, command.dir);
  const auto dashboard = dashboard_for(command, options.dir);
  const store::Heartbeat heartbeat{store::Folder(options.dir)};
  report::ProgressView view(STDERR_FILENO);
  return 128 +
         head::run_queue(options, command.worker_timeout, [&](const std::string& name, core::Note note) {
           if (!name.empty()) note.text.insert(0, name + ": ");
           view.note(note);
         });
}

}  // namespace ratchet::cli

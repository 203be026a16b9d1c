#include "head/run.hpp"

#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "experiment/settings.hpp"
#include "head/head.hpp"
#include "os/machine.hpp"
#include "store/lock.hpp"
#include "transport/join_file.hpp"

namespace ratchet::head {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kProgressInterval = 0.25;

std::vector<msg::Machine> checked_machines(const Experiment& experiment, const RunOptions& options) {
  const core::Demand demand = core::demand_of(experiment);
  std::vector<msg::Machine> machines = local_machines(options.workers, demand);
  const std::optional<std::string> problem =
      machines.empty() ? std::nullopt : core::misfit(demand, {&machines.front()});
  if (problem && !options.listen) throw InputError("each trial " + *problem);
  experiment::check_files(experiment, !machines.empty() && !problem);
  return machines;
}

core::Opening opening_of(Experiment experiment, store::Store& store, const store::Folder& folder) {
  core::Opening opening;
  const std::optional<std::string> stored = store.settings();
  if (stored) {
    experiment::check_own_parts(*stored, experiment);
    opening.previous = experiment::from_yaml(*stored, folder.settings().string());
    experiment = experiment::resumed(*opening.previous, std::move(experiment));
  }
  if (!experiment.seed) experiment.seed = os::random_bits() >> 33;
  opening.stored = store.load();
  if (!experiment.command.empty()) opening.stored.losses = store.load_losses();
  opening.settings = std::move(experiment);
  return opening;
}

/// Returns the address for remote workers.
transport::Address listen(Head& head, const store::Folder& folder, const RunOptions::Listen& where,
                          std::string advertise) {
  const fs::path file = folder.root() / "head-keys.json";
  const std::optional<transport::Identity> before = transport::Identity::read(file);
  transport::Identity identity = before.value_or(transport::Identity{0, transport::Keys::generate()});
  const auto bind = [&](int port) {
    identity.port = head.listener().listen(where.host, port, identity.keys);
  };
  try {
    bind(where.port == 0 ? identity.port : where.port);
  } catch (const std::system_error& error) {
    if (where.port != 0 || identity.port == 0) throw InputError(error.what());
    bind(0);  // the old port is taken; workers that can read the new join.json will follow
  }
  if (!before || before->port != identity.port) identity.write(file);

  const bool everywhere = where.host == "0.0.0.0" || where.host == "::" || where.host == "*";
  if (advertise.empty()) advertise = everywhere ? os::host_name() : where.host;
  if (advertise.find(':') != std::string::npos && !advertise.starts_with('['))
    advertise = "[" + advertise + "]";
  return {fmt::format("tcp://{}:{}", advertise, identity.port), identity.keys};
}

std::vector<int> stop_signals() {
  struct sigaction hangup {};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM};  // under nohup
  return {SIGINT, SIGTERM, SIGHUP};
}

}  // namespace

std::optional<fs::path> move_aside(const store::Folder& folder) {
  if (!fs::exists(folder.database())) return std::nullopt;
  const store::Lock lock(folder);
  const fs::path root = fs::is_symlink(folder.root()) ? folder.root() : fs::canonical(folder.root());
  for (int number = 1;; ++number) {
    const fs::path aside = fmt::format("{}.old-{}", root.string(), number);
    if (fs::exists(fs::symlink_status(aside))) continue;
    fs::rename(root, aside);
    return aside;
  }
}

RunOutcome run(Experiment experiment, const RunOptions& options, const RunObserver& observer) {
  const auto say = [&](std::string text) {
    observer.on_note({os::unix_time(), core::Note::Kind::worker, {}, {}, std::move(text)});
  };
  const std::vector<msg::Machine> machines = checked_machines(experiment, options);
  const store::Folder folder(options.dir);
  const std::optional<fs::path> aside = options.fresh ? move_aside(folder) : std::nullopt;
  store::Store::check(folder);
  const store::Lock lock(folder);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (options.listen || machines.size() > 100) os::allow_many_files();

  os::Loop loop;
  core::ExperimentCore* running = nullptr;
  Head head(loop, experiment.worker_timeout.count(), {observer.on_note, [&] {
                                                        if (running->over()) loop.stop();
                                                      }});
  // They start up while the store opens.
  LocalWorkers& workers =
      head.start_workers({"worker", "--local", head.local_endpoint(), "--scratch", options.scratch}, machines,
                         options.adapt_worker);

  RunOutcome outcome;
  const os::Loop::Subscription signals = loop.on_signals(stop_signals(), [&](int signal) {
    if (outcome.signal != 0) {
      if (signal != SIGINT) return;
      observer.on_abort();
      ::_exit(128 + signal);
    }
    outcome.signal = signal;
    say("saving the running trials; Ctrl-C again exits at once");
    workers.stop_replacing();
    running->interrupt();
  });

  auto store = std::make_unique<store::Store>(folder);
  core::Opening opening = opening_of(std::move(experiment), *store, folder);
  opening.retry_failed = options.retry_failed;
  transport::JoinFile join{os::host_name(), head.local_endpoint()};
  if (options.listen) {
    transport::Address address = listen(head, folder, *options.listen, options.advertise);
    join.address = std::move(address.endpoint);
    join.keys = std::move(address.keys);
  }
  store->set_settings(experiment::to_yaml(opening.settings));
  observer.on_start(opening.settings, !opening.stored.trials.empty());
  if (aside) say("the old folder is now " + aside->string());
  running = &head.open(folder, std::move(store), std::move(opening), options.listen || machines.empty());
  join.write(folder.join_file());
  if (options.listen || machines.empty())
    say("add a machine with: ratchet worker --join " + folder.join_file().string());

  os::Timer progress(loop, [&] {
    observer.on_progress(*running);
    progress.set_in(kProgressInterval);
  });
  progress.set_in(kProgressInterval);
  observer.on_progress(*running);
  loop.run();

  const core::ExperimentRecord& record = running->scope().journal.record();
  if (record.state != core::ExperimentState::interrupted) head.core().dismiss_workers();
  head.finish();
  observer.on_progress(*running);
  outcome.state = record.state;
  outcome.error = record.error;
  outcome.failed_trials = running->scope().tally.in_state(core::TrialState::failed);
  outcome.worked = running->worked();
  return outcome;
}

}  // namespace ratchet::head

#include <cstdlib>

#include "core/simulated_queue.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

using core::EndReason;
using core::TrialState;
using simulate::Entry;
using Counts = std::map<std::string, int>;
using SimulatedRun = SimulatedQueue;

const core::TrialRecord& trial(const Entry& entry) { return entry.folder.database.trials.at(0); }
const std::string& waiting(const Entry& entry) { return entry.folder.database.experiment.waiting; }
std::optional<EndReason> end_of(const Entry& entry, std::int64_t attempt) {
  return entry.folder.database.attempts.at({TrialId{0}, attempt}).end;
}

Experiment low(Experiment settings) {
  settings.priority = Experiment::Priority::low;
  return settings;
}

Experiment group(std::int64_t nodes) {
  Experiment settings = SimulatedRun::entry("group", 1, 10);
  settings.nodes = nodes;
  return settings;
}

simulate::Worker& node(SimulatedRun& sim, std::int64_t rank) {
  for (auto launch = sim.launches.rbegin();; ++launch) {
    if (launch->start.node.rank == rank) return *sim.cluster.workers().at(launch->pid);
  }
}

void check_history(const Entry& entry) {
  const simulate::Database& store = entry.folder.database;
  for (const core::TrialRecord& record : store.trials) {
    std::uint64_t state = 0;
    std::int64_t iteration = 0;
    bool sound = record.failures == 0;
    for (const auto& row : store.history(record.id)) {
      state = SimulatedRun::next_state(state, record.seed);
      sound = sound && row.result.iteration == ++iteration && row.result.loss == static_cast<double>(state);
    }
    const bool whole = record.state == TrialState::completed &&
                       entry.settings.stop[0].at_least == static_cast<double>(iteration);
    REQUIRE((sound && (whole || (entry.cancelled && record.state == TrialState::cancelled))));
  }
  REQUIRE((entry.cancelled || std::ssize(store.trials) == entry.settings.num_samples));
}

void submit_at_random(SimulatedRun& sim) {
  const auto below = [&](std::uint64_t limit) { return static_cast<std::int64_t>(sim.dice.next() % limit); };
  Experiment settings = SimulatedRun::entry(std::to_string(sim.cluster.queue.size()), 1 + below(4),
                                            1.0 + below(8), 1.0 + below(3));
  if (below(3) == 0) settings = low(settings);
  if (below(3) == 0) settings.nodes = 2 + below(2);
  if (below(4) == 0) settings.spot = false;
  if (below(6) == 0) settings.termination_protect = Experiment::Duration(below(10));
  sim.cluster.submit(settings);
}

void strike(SimulatedRun& sim) {
  simulate::Cluster& cluster = sim.cluster;
  simulate::Worker& worker =
      *std::next(cluster.workers().begin(),
                 static_cast<std::ptrdiff_t>(sim.dice.next() % cluster.workers().size()))
           ->second;
  const msg::Machine machine = worker.machine();
  const std::uint64_t fault = sim.dice.next() % 16;
  if (fault < 4) {
    if (fault < 2) worker.notice();
    sim.wait(fault == 0 ? 3 : 0.3);
    worker.kill(fault == 3);
    cluster.start_worker(machine);
  } else if (fault < 6) {
    cluster.head()->kill(fault == 5);
    sim.wait(static_cast<double>(sim.dice.next() % 4));
    cluster.start_lasting_head(SimulatedRun::kWorkerTimeout);
  } else if (fault == 6) {
    cluster.cut_off(worker);
    sim.wait(static_cast<double>(sim.dice.next() % 9));
    cluster.reconnect(worker);
  } else if (fault == 7) {
    cluster.hang_up(worker);
  } else if (fault == 8) {
    cluster.cancel(cluster.queue[sim.dice.next() % cluster.queue.size()]);
  } else if (fault < 12) {
    submit_at_random(sim);
  }
}

}  // namespace

TEST_CASE("entries of equal priority share the pool") {
  SimulatedRun sim;
  sim.start_worker(4);
  sim.cluster.submit(SimulatedRun::entry("first", 100, 3));
  sim.wait(1.5);
  CHECK(sim.running() == Counts{{"first", 4}});
  const Entry& second = sim.cluster.submit(SimulatedRun::entry("second", 100, 3));
  sim.wait(1);
  CHECK(waiting(second) == "trials wait for room; the workers are busy with other entries");
  for (int round = 0; round < 5; ++round) {
    sim.wait(3);
    CHECK(sim.running() == Counts{{"first", 2}, {"second", 2}});
  }
}

TEST_CASE("a budget with nothing to vary makes a trial only when there is room") {
  SimulatedRun sim;
  sim.start_worker();
  Experiment settings = SimulatedRun::entry("same", 1, 100);
  settings.search.type = SearchType::bayes;
  settings.num_samples.reset();
  settings.budget.time = Experiment::Duration(5);
  const Entry& entry = sim.cluster.submit(settings);
  sim.finish(entry);
  CHECK(entry.folder.database.trials.size() == 1);
}

TEST_CASE("a large request does not starve, and one that can never fit holds nothing up") {
  SimulatedRun sim;
  sim.stepping = [](const msg::Start& start, auto) {
    return SimulatedRun::Call{1 + 0.37 * static_cast<double>(start.trial % 5)};
  };
  sim.start_worker(4);
  const Entry& huge = sim.cluster.submit(SimulatedRun::entry("huge", 1, 1, 5));
  sim.cluster.submit(SimulatedRun::entry("small", 1000, 2));
  sim.wait(10);
  CHECK(sim.running() == Counts{{"small", 4}});
  CHECK(waiting(huge) ==
        "each trial needs 5 CPUs, but the largest worker has 4; lower resources.cpu or add a worker");
  CHECK(sim.finish(sim.cluster.submit(SimulatedRun::entry("large", 1, 1, 4))) < 17);
}

TEST_CASE("low priority takes only idle room, yields no more than is needed, and loses nothing") {
  SimulatedRun sim;
  sim.start_worker(2);
  sim.start_worker(2);
  const Entry& idle = sim.cluster.submit(low(SimulatedRun::entry("idle", 4, 20)));
  sim.wait(2.5);
  const Entry& urgent = sim.cluster.submit(SimulatedRun::entry("urgent", 1, 3, 2));
  sim.wait(1);
  CHECK(sim.running() == Counts{{"idle", 2}, {"urgent", 1}});
  CHECK(sim.finish(urgent) < 7);
  sim.finish(idle);
  std::int64_t preemptions = 0;
  for (const core::TrialRecord& record : idle.folder.database.trials) {
    preemptions += record.preemptions;
    CHECK(record.steps_repeated == 0);
  }
  CHECK(preemptions == 2);
}

TEST_CASE("low priority does not yield to what could not run anyway") {
  SimulatedRun sim;
  sim.start_worker(1, true);
  const Entry& idle = sim.cluster.submit(low(SimulatedRun::entry("idle", 1, 5)));
  sim.wait(1.5);
  Experiment careful = SimulatedRun::entry("careful", 1, 1);
  careful.spot = false;
  const Entry& waits = sim.cluster.submit(careful);
  sim.finish(idle);
  CHECK(trial(idle).attempts == 1);
  CHECK(waiting(waits).starts_with("each trial may not use spot workers"));
}

TEST_CASE("a sweep that may use spot workers leaves the steady one to a job that may not") {
  SimulatedRun sim;
  sim.start_worker();
  sim.start_worker(1, true);
  const Entry& sweep = sim.cluster.submit(SimulatedRun::entry("sweep", 2, 100));
  sim.wait(5);
  Experiment settings = SimulatedRun::entry("job", 1, 10);
  settings.spot = false;
  CHECK(sim.finish(sim.cluster.submit(settings)) < 20);
  sim.finish(sweep);
  check_history(sweep);
}

TEST_CASE("a group is placed all or nothing, on different workers") {
  SimulatedRun sim;
  sim.start_worker(4);
  const Entry& entry = sim.cluster.submit(group(2));
  sim.wait(5);
  CHECK(sim.launches.empty());
  CHECK(waiting(entry).starts_with("each trial needs 2 workers at once"));
  sim.start_worker();
  sim.finish(entry);
  REQUIRE(sim.launches.size() == 2);
  CHECK(sim.launches[0].pid != sim.launches[1].pid);
  CHECK(sim.launches[0].start.node.master_port == sim.launches[1].start.node.master_port);
  CHECK(sim.running().empty());
}

TEST_CASE("a group that loses either node restarts from its checkpoint, and a notice costs nothing") {
  const std::int64_t rank = GENERATE(0, 1);
  const bool hard = GENERATE(false, true);
  SimulatedRun sim;
  for (int workers = 0; workers < 3; ++workers) sim.start_worker();
  const Entry& entry = sim.cluster.submit(group(2));
  sim.wait(3.5);
  hard ? node(sim, rank).kill(false) : node(sim, rank).notice();
  sim.finish(entry);
  check_history(entry);
  CHECK(end_of(entry, 0) == (hard ? EndReason::worker_lost : EndReason::notice));
  REQUIRE(sim.launches.size() == 4);
  for (const auto& launch : {sim.launches[2], sim.launches[3]}) {
    CHECK(launch.start.progress.iteration() == (hard ? 3 : 4));
    CHECK(launch.start.restore);
  }
}

TEST_CASE("a node that throws because another has vanished has not failed") {
  SimulatedRun sim;
  for (int workers = 0; workers < 3; ++workers) sim.start_worker();
  sim.stepping = [thrown = false](auto&, std::int64_t iteration) mutable {
    if (iteration != 3 || std::exchange(thrown, true)) return SimulatedRun::Call{1};
    return SimulatedRun::Call{1, logic::Breakdown{msg::Ended::How::failed, "connection reset"}};
  };
  const Entry& entry = sim.cluster.submit(group(2));
  sim.wait(2.9);
  node(sim, 1).kill(true);
  sim.finish(entry);
  CHECK(trial(entry).failures == 0);
}

TEST_CASE("a failure on a further node fails the attempt, with its cause") {
  SimulatedRun sim;
  sim.start_worker();
  sim.start_worker();
  sim.setting_up = [](const msg::Start& start) {
    return start.node.rank == 0
               ? SimulatedRun::Call{}
               : SimulatedRun::Call{0, logic::Breakdown{msg::Ended::How::failed, "no such file"}};
  };
  Experiment settings = group(2);
  settings.max_failures = 0;
  const Entry& entry = sim.cluster.submit(settings);
  sim.finish(entry);
  CHECK(trial(entry).error.starts_with("on node 1, no such file"));
}

TEST_CASE("a group and a protected environment outlive the head") {
  SimulatedRun sim;
  sim.start_worker();
  sim.start_worker();
  Experiment settings = group(2);
  settings.termination_protect = Experiment::Duration(kForever);
  Entry& entry = sim.cluster.submit(settings);
  const auto restart = [&] {
    sim.cluster.head()->kill(false);
    sim.cluster.start_lasting_head(SimulatedRun::kWorkerTimeout);
  };
  sim.wait(3.5);
  restart();
  sim.finish(entry);
  CHECK(trial(entry).attempts == 1);

  sim.wait(1);
  restart();
  const Entry& next = sim.cluster.submit(group(2));
  sim.wait(100);
  CHECK(waiting(next).find("termination_protect") != std::string::npos);
  sim.cluster.cancel(entry);
  CHECK(sim.finish(next) < 125);
}

TEST_CASE("cancel saves a trial, and does not wait long for one that hangs") {
  const bool hangs = GENERATE(false, true);
  SimulatedRun sim;
  sim.stepping = [&](auto&, std::int64_t iteration) {
    return SimulatedRun::Call{hangs && iteration == 3 ? kForever : 1};
  };
  sim.start_worker();
  Entry& entry = sim.cluster.submit(SimulatedRun::entry("long", 5, 100));
  sim.wait(2.5);
  sim.cluster.cancel(entry);
  CHECK(sim.finish(entry) < (hangs ? 13 : 4));
  CHECK(trial(entry).state == TrialState::cancelled);
  CHECK(trial(entry).progress.iteration() == (hangs ? 2 : 3));
  CHECK(end_of(entry, 0) == EndReason::cancelled);
  sim.wait(1);
  CHECK(sim.running().empty());
}

TEST_CASE("a queue of experiments, priorities and groups keeps its promises under seeded faults") {
  const char* effort = std::getenv("RATCHET_TEST_EFFORT");
  for (int seed = 0; seed < 300 * (effort != nullptr ? std::atoi(effort) : 1); ++seed) {
    CAPTURE(seed);
    SimulatedRun sim(seed);
    sim.trainable.large = seed % 2 == 0;
    sim.stormy = true;
    for (const Milli cpus : {3, 3, 4}) sim.start_worker(cpus);
    sim.start_worker(2, true);
    for (int entries = 0; entries < 3; ++entries) submit_at_random(sim);
    for (int turn = 0; turn < 25; ++turn) {
      sim.wait(static_cast<double>(sim.dice.next() % 2000) / 1000);
      strike(sim);
    }
    sim.stormy = false;
    for (const Entry& entry : sim.cluster.queue) {
      sim.finish(entry);
      check_history(entry);
    }
    sim.wait(20);
    for (const auto& [pid, worker] : sim.cluster.workers()) REQUIRE(worker->holdings().empty());
  }
}

}  // namespace ratchet::test

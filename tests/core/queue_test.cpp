#include <cstdlib>

#include "core/queue_stage.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

using core::AttemptEnd;
using core::TrialState;
using simulate::Entry;
using Counts = std::map<std::string, int>;
using Stage = QueueStage;

const core::TrialRecord& trial(const Entry& entry) { return entry.folder.database.trials.at(0); }
const std::string& waiting(const Entry& entry) { return entry.folder.database.experiment.waiting; }
std::optional<AttemptEnd> end_of(const Entry& entry, std::int64_t attempt) {
  return entry.folder.database.attempts.at({TrialId{0}, attempt}).end;
}

Experiment low(Experiment settings) {
  settings.priority = Experiment::Priority::low;
  return settings;
}

Experiment group(std::int64_t nodes) {
  Experiment settings = Stage::entry("group", 1, 10);
  settings.nodes = nodes;
  return settings;
}

simulate::Worker& node(Stage& stage, std::int64_t rank) {
  for (auto launch = stage.launches.rbegin();; ++launch) {
    if (launch->start.node.rank == rank) return *stage.cluster.workers().at(launch->pid);
  }
}

void check_history(const Entry& entry) {
  const simulate::Database& store = entry.folder.database;
  for (const core::TrialRecord& record : store.trials) {
    std::uint64_t state = 0;
    std::int64_t iteration = 0;
    bool sound = record.failures == 0;
    for (const auto& row : store.history(record.id)) {
      state = Stage::next_state(state, record.seed);
      sound = sound && row.result.iteration == ++iteration && row.result.loss == static_cast<double>(state);
    }
    const bool whole = record.state == TrialState::completed &&
                       entry.settings.stop[0].at_least == static_cast<double>(iteration);
    REQUIRE((sound && (whole || (entry.cancelled && record.state == TrialState::cancelled))));
  }
  REQUIRE((entry.cancelled || std::ssize(store.trials) == entry.settings.num_samples));
}

void submit_at_random(Stage& stage) {
  const auto below = [&](std::uint64_t limit) {
    return static_cast<std::int64_t>(stage.dice.next() % limit);
  };
  Experiment settings =
      Stage::entry(std::to_string(stage.cluster.queue.size()), 1 + below(4), 1.0 + below(8), 1.0 + below(3));
  if (below(3) == 0) settings = low(settings);
  if (below(3) == 0) settings.nodes = 2 + below(2);
  if (below(4) == 0) settings.spot = false;
  if (below(6) == 0) settings.termination_protect = Experiment::Duration(below(10));
  stage.cluster.submit(settings);
}

void strike(Stage& stage) {
  simulate::Cluster& cluster = stage.cluster;
  simulate::Worker& worker =
      *std::next(cluster.workers().begin(),
                 static_cast<std::ptrdiff_t>(stage.dice.next() % cluster.workers().size()))
           ->second;
  const msg::Machine machine = worker.machine();
  const std::uint64_t fault = stage.dice.next() % 16;
  if (fault < 4) {
    if (fault < 2) worker.notice();
    stage.wait(fault == 0 ? 3 : 0.3);
    worker.kill(fault == 3);
    cluster.start_worker(machine);
  } else if (fault < 6) {
    cluster.head()->kill(fault == 5);
    stage.wait(static_cast<double>(stage.dice.next() % 4));
    cluster.start_lasting_head(Stage::kWorkerTimeout);
  } else if (fault == 6) {
    cluster.cut_off(worker);
    stage.wait(static_cast<double>(stage.dice.next() % 9));
    cluster.reconnect(worker);
  } else if (fault == 7) {
    cluster.hang_up(worker);
  } else if (fault == 8) {
    cluster.cancel(cluster.queue[stage.dice.next() % cluster.queue.size()]);
  } else if (fault < 12) {
    submit_at_random(stage);
  }
}

}  // namespace

TEST_CASE("entries of equal priority share the pool") {
  Stage stage;
  stage.start_worker(4);
  stage.cluster.submit(Stage::entry("first", 100, 3));
  stage.wait(1.5);
  CHECK(stage.running() == Counts{{"first", 4}});
  const Entry& second = stage.cluster.submit(Stage::entry("second", 100, 3));
  stage.wait(1);
  CHECK(waiting(second) == "trials wait for room; the workers are busy with other entries");
  for (int round = 0; round < 5; ++round) {
    stage.wait(3);
    CHECK(stage.running() == Counts{{"first", 2}, {"second", 2}});
  }
}

TEST_CASE("a budget with nothing to vary makes a trial only when there is room") {
  Stage stage;
  stage.start_worker();
  Experiment settings = Stage::entry("same", 1, 100);
  settings.search.type = SearchType::bayes;
  settings.num_samples.reset();
  settings.budget.time = Experiment::Duration(5);
  const Entry& entry = stage.cluster.submit(settings);
  stage.finish(entry);
  CHECK(entry.folder.database.trials.size() == 1);
}

TEST_CASE("a large request does not starve, and one that can never fit holds nothing up") {
  Stage stage;
  stage.stepping = [](const msg::Start& start, auto) {
    return Stage::Call{1 + 0.37 * static_cast<double>(start.trial % 5)};
  };
  stage.start_worker(4);
  const Entry& huge = stage.cluster.submit(Stage::entry("huge", 1, 1, 5));
  stage.cluster.submit(Stage::entry("small", 1000, 2));
  stage.wait(10);
  CHECK(stage.running() == Counts{{"small", 4}});
  CHECK(waiting(huge) ==
        "each trial needs 5 CPUs, but the largest worker has 4; lower resources.cpu or add a worker");
  CHECK(stage.finish(stage.cluster.submit(Stage::entry("large", 1, 1, 4))) < 17);
}

TEST_CASE("low priority takes only idle room, yields no more than is needed, and loses nothing") {
  Stage stage;
  stage.start_worker(2);
  stage.start_worker(2);
  const Entry& idle = stage.cluster.submit(low(Stage::entry("idle", 4, 20)));
  stage.wait(2.5);
  const Entry& urgent = stage.cluster.submit(Stage::entry("urgent", 1, 3, 2));
  stage.wait(1);
  CHECK(stage.running() == Counts{{"idle", 2}, {"urgent", 1}});
  CHECK(stage.finish(urgent) < 7);
  stage.finish(idle);
  std::int64_t preemptions = 0;
  for (const core::TrialRecord& record : idle.folder.database.trials) {
    preemptions += record.preemptions;
    CHECK(record.steps_repeated == 0);
  }
  CHECK(preemptions == 2);
}

TEST_CASE("low priority does not yield to what could not run anyway") {
  Stage stage;
  stage.start_worker(1, true);
  const Entry& idle = stage.cluster.submit(low(Stage::entry("idle", 1, 5)));
  stage.wait(1.5);
  Experiment careful = Stage::entry("careful", 1, 1);
  careful.spot = false;
  const Entry& waits = stage.cluster.submit(careful);
  stage.finish(idle);
  CHECK(trial(idle).attempts == 1);
  CHECK(waiting(waits).starts_with("each trial may not use spot workers"));
}

TEST_CASE("a group is placed all or nothing, on different workers") {
  Stage stage;
  stage.start_worker(4);
  const Entry& entry = stage.cluster.submit(group(2));
  stage.wait(5);
  CHECK(stage.launches.empty());
  CHECK(waiting(entry).starts_with("each trial needs 2 workers at once"));
  stage.start_worker();
  stage.finish(entry);
  REQUIRE(stage.launches.size() == 2);
  CHECK(stage.launches[0].pid != stage.launches[1].pid);
  CHECK(stage.launches[0].start.node.master_port == stage.launches[1].start.node.master_port);
  CHECK(stage.running().empty());
}

TEST_CASE("a group that loses either node restarts from its checkpoint, and a notice costs nothing") {
  const std::int64_t rank = GENERATE(0, 1);
  const bool hard = GENERATE(false, true);
  Stage stage;
  for (int workers = 0; workers < 3; ++workers) stage.start_worker();
  const Entry& entry = stage.cluster.submit(group(2));
  stage.wait(3.5);
  hard ? node(stage, rank).kill(false) : node(stage, rank).notice();
  stage.finish(entry);
  check_history(entry);
  CHECK(end_of(entry, 0) == (hard ? AttemptEnd::worker_lost : AttemptEnd::notice));
  REQUIRE(stage.launches.size() == 4);
  for (const auto& launch : {stage.launches[2], stage.launches[3]}) {
    CHECK(launch.start.progress.iteration() == (hard ? 3 : 4));
    CHECK(launch.start.restore);
  }
}

TEST_CASE("a node that throws because another has vanished has not failed") {
  Stage stage;
  for (int workers = 0; workers < 3; ++workers) stage.start_worker();
  stage.stepping = [thrown = false](auto&, std::int64_t iteration) mutable {
    if (iteration != 3 || std::exchange(thrown, true)) return Stage::Call{1};
    return Stage::Call{1, logic::Mishap{msg::Ended::How::failed, "connection reset"}};
  };
  const Entry& entry = stage.cluster.submit(group(2));
  stage.wait(2.9);
  node(stage, 1).kill(true);
  stage.finish(entry);
  CHECK(trial(entry).failures == 0);
}

TEST_CASE("a failure on a further node fails the attempt, with its cause") {
  Stage stage;
  stage.start_worker();
  stage.start_worker();
  stage.setting_up = [](const msg::Start& start) {
    return start.node.rank == 0 ? Stage::Call{}
                                : Stage::Call{0, logic::Mishap{msg::Ended::How::failed, "no such file"}};
  };
  Experiment settings = group(2);
  settings.max_failures = 0;
  const Entry& entry = stage.cluster.submit(settings);
  stage.finish(entry);
  CHECK(trial(entry).error.starts_with("on node 1, no such file"));
}

TEST_CASE("a group and a protected environment outlive the head") {
  Stage stage;
  stage.start_worker();
  stage.start_worker();
  Experiment settings = group(2);
  settings.termination_protect = Experiment::Duration(kForever);
  Entry& entry = stage.cluster.submit(settings);
  const auto restart = [&] {
    stage.cluster.head()->kill(false);
    stage.cluster.start_lasting_head(Stage::kWorkerTimeout);
  };
  stage.wait(3.5);
  restart();
  stage.finish(entry);
  CHECK(trial(entry).attempts == 1);

  stage.wait(1);
  restart();
  const Entry& next = stage.cluster.submit(group(2));
  stage.wait(100);
  CHECK(waiting(next).find("termination_protect") != std::string::npos);
  stage.cluster.cancel(entry);
  CHECK(stage.finish(next) < 125);
}

TEST_CASE("cancel saves a trial, and does not wait long for one that hangs") {
  const bool hangs = GENERATE(false, true);
  Stage stage;
  stage.stepping = [&](auto&, std::int64_t iteration) {
    return Stage::Call{hangs && iteration == 3 ? kForever : 1};
  };
  stage.start_worker();
  Entry& entry = stage.cluster.submit(Stage::entry("long", 5, 100));
  stage.wait(2.5);
  stage.cluster.cancel(entry);
  CHECK(stage.finish(entry) < (hangs ? 13 : 4));
  CHECK(trial(entry).state == TrialState::cancelled);
  CHECK(trial(entry).progress.iteration() == (hangs ? 2 : 3));
  CHECK(end_of(entry, 0) == AttemptEnd::cancelled);
  stage.wait(1);
  CHECK(stage.running().empty());
}

TEST_CASE("a queue of experiments, priorities and groups keeps its promises under seeded faults") {
  const char* effort = std::getenv("RATCHET_TEST_EFFORT");
  for (int seed = 0; seed < 300 * (effort != nullptr ? std::atoi(effort) : 1); ++seed) {
    CAPTURE(seed);
    Stage stage(seed);
    stage.trainable.large = seed % 2 == 0;
    stage.stormy = true;
    for (const Milli cpus : {3, 3, 4}) stage.start_worker(cpus);
    stage.start_worker(2, true);
    for (int entries = 0; entries < 3; ++entries) submit_at_random(stage);
    for (int turn = 0; turn < 25; ++turn) {
      stage.wait(static_cast<double>(stage.dice.next() % 2000) / 1000);
      strike(stage);
    }
    stage.stormy = false;
    for (const Entry& entry : stage.cluster.queue) {
      stage.finish(entry);
      check_history(entry);
    }
    stage.wait(20);
    for (const auto& [pid, worker] : stage.cluster.workers()) REQUIRE(worker->holdings().empty());
  }
}

}  // namespace ratchet::test

#include "core/simulated_run.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

using core::EndReason;
using core::ExperimentState;
using core::TrialState;
using Kind = core::Note::Kind;

SimulatedRun::Call throws(const char* cause) { return {1, logic::Breakdown{msg::Ended::How::failed, cause}}; }

/// The third step throws, once, at second 3.
void throw_once(SimulatedRun& sim) {
  sim.stepping = [thrown = false](auto, std::int64_t iteration) mutable {
    return iteration == 3 && !std::exchange(thrown, true) ? throws("the loader died") : SimulatedRun::Call{1};
  };
}

void lose_workers(SimulatedRun& sim, int count, Seconds lifetime) {
  for (int i = 0; i < count; ++i) {
    simulate::Worker& worker = sim.start_worker();
    sim.wait(lifetime);
    worker.kill(false);
    sim.wait(0.1);
  }
}

}  // namespace

TEST_CASE("a killed worker's trial goes on from its checkpoint") {
  SimulatedRun sim;
  sim.settings.checkpoint.every = 2;
  sim.start_head();
  lose_workers(sim, 1, 5.5);
  sim.start_worker();
  sim.finish();
  CHECK(sim.said() == Lines{"worker w0 joined from host", "worker w0 is lost: its connection closed",
                            "trial 0 lost its worker w0 at iteration 5", "worker w1 joined from host",
                            "trial 0 goes on from iteration 4 on w1 (1 to repeat)",
                            "trial 0 completed at iteration 10, loss 1"});
}

TEST_CASE("a failure counts once its worker is heard from a second later, and the retry does not wait") {
  SimulatedRun sim;
  throw_once(sim);
  sim.start_head();
  sim.start_worker();
  sim.wait(3.9);
  CHECK(sim.trial().failures == 0);
  CHECK(sim.attempt(1).started_at == 3);
  sim.wait(0.3);
  CHECK(sim.trial().failures == 1);
  CHECK(sim.trial().preemptions == 0);
}

TEST_CASE("a failure just before a notice or a death is a preemption") {
  const bool hard = GENERATE(false, true);
  SimulatedRun sim;
  sim.settings.max_failures = 0;
  throw_once(sim);
  sim.start_head();
  simulate::Worker& worker = sim.start_worker();
  sim.wait(3.9);
  CHECK(sim.trial().attempts == 1);  // a retry would not be allowed if this one counted
  hard ? worker.kill(false) : worker.notice();
  sim.start_worker();
  sim.finish();
  CHECK(sim.attempt(0).end == (hard ? EndReason::worker_lost : EndReason::notice));
  CHECK(sim.trial().state == TrialState::completed);
  CHECK(sim.trial().failures == 0);
  CHECK(sim.trial().preemptions == 1);
}

TEST_CASE("a trial fails when 20 workers in a row vanish under it") {
  SimulatedRun sim;
  sim.start_head();
  lose_workers(sim, 19, 0.5);
  CHECK(sim.trial().state == TrialState::pending);

  SECTION("the twentieth") {
    lose_workers(sim, 1, 0.5);
    CHECK(sim.trial().state == TrialState::failed);
    CHECK_THAT(sim.trial().error, Says("on 20 workers in a row as they vanished"));
  }
  SECTION("a new checkpoint breaks the row") {
    lose_workers(sim, 1, 1.5);
    lose_workers(sim, 19, 0.5);
    CHECK(sim.trial().state == TrialState::pending);
  }
  SECTION("so does an attempt that ends in good order") {
    sim.start_worker();
    sim.wait(0.5);
    sim.cluster.head()->interrupt();
    sim.finish();
    sim.cluster.workers().begin()->second->kill(false);
    sim.start_head();
    lose_workers(sim, 19, 0.5);
    CHECK(sim.trial().state == TrialState::pending);
  }
}

TEST_CASE("fifty notices do not fail a trial whose step outlasts them") {
  SimulatedRun sim;
  sim.settings.max_failures = 0;
  sim.settings.stop = {{"training_iteration", std::nullopt, 1}};
  sim.trainable.yields_after = 300;
  sim.stepping = [](auto, auto) { return SimulatedRun::Call{3600}; };
  sim.start_head();
  for (int i = 0; i < 50; ++i) {
    simulate::Worker& worker = sim.start_worker();
    sim.wait(60);
    worker.notice();
  }
  sim.start_worker();
  sim.finish();
  CHECK(sim.trial().state == TrialState::completed);
  CHECK(sim.trial().preemptions == 50);
  CHECK(sim.store().experiment.elapsed == Approx(3600).margin(1));
}

TEST_CASE("a head that was paused does not blame its workers") {
  SimulatedRun sim;
  simulate::Head& head = sim.start_head();
  simulate::Worker& worker = sim.start_worker();
  sim.wait(2.5);
  head.freeze();
  worker.freeze();
  sim.wait(100);
  head.thaw();
  sim.wait(5);
  worker.thaw();
  sim.finish();
  CHECK(sim.said() == Lines{"worker w0 joined from host", "trial 0 completed at iteration 10, loss 1"});
}

TEST_CASE("a silent worker is lost after worker_timeout, and a long step is not silence") {
  SimulatedRun sim;
  sim.stepping = [](auto, auto) { return SimulatedRun::Call{100}; };
  sim.start_head();
  simulate::Worker& worker = sim.start_worker();
  sim.wait(150.5);
  worker.kill(true);
  sim.wait(9);
  CHECK(sim.trial().preemptions == 0);
  sim.wait(2);
  CHECK(sim.said(Kind::worker).back() == "worker w0 is lost: it was silent for 10 s");
}

TEST_CASE("a remote worker attaches to a restarted head, and its attempt goes on") {
  SimulatedRun sim;
  simulate::Head& head = sim.start_head();
  sim.start_worker();
  sim.wait(2.5);
  head.kill(false);
  sim.wait(60);
  sim.start_head();
  sim.finish();
  CHECK(sim.trial().state == TrialState::completed);
  CHECK(sim.trial().attempts == 1);
}

TEST_CASE("a restarted head counts the leases of the last one against the budget") {
  SimulatedRun sim;
  sim.settings.num_samples = 2;
  sim.settings.stop.clear();
  sim.settings.budget.iterations = 1000;
  sim.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::never;
  sim.stepping = [](std::int64_t trial, auto) { return SimulatedRun::Call{trial == 0 ? 1 : 0.001}; };
  simulate::Head& head = sim.start_head();
  sim.start_worker(2 * kWhole);
  sim.wait(0.1);
  head.kill(false);
  sim.start_head();
  sim.finish();
  CHECK(sim.trial().progress.iteration() + sim.store().trials.at(1).progress.iteration() == 1000);
}

TEST_CASE("a larger stop takes effect even if its first head dies at once") {
  SimulatedRun sim;
  sim.start_head();
  sim.start_worker();
  sim.finish();
  sim.settings.stop = {{"training_iteration", std::nullopt, 12}};
  sim.start_head().kill(false);
  sim.start_head();
  sim.start_worker();
  sim.finish();
  CHECK(sim.trial().progress.iteration() == 12);
  CHECK(sim.attempt(1).from_iteration == 10);
}

TEST_CASE("a step that yielded counts in full against time_total_s") {
  SimulatedRun sim;
  sim.settings.stop = {{"time_total_s", std::nullopt, 300}};
  sim.settings.checkpoint.every = 100;
  sim.trainable.yields_after = 300;
  sim.stepping = [](auto, std::int64_t iteration) {
    return SimulatedRun::Call{iteration == 1 ? 310.0 : 1.0};
  };
  sim.start_head();
  sim.start_worker();
  sim.finish();
  CHECK(sim.trial().progress.iteration() == 1);
}

TEST_CASE("every: auto saves each step while that is cheap, and otherwise for 5% of the time") {
  const auto [cost, saves] = GENERATE(table<Seconds, int>({{0.04, 1000}, {0.5, 105}, {5, 11}}));
  SimulatedRun sim;
  sim.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::automatic;
  sim.settings.stop = {{"training_iteration", std::nullopt, 1000}};
  sim.saving = cost;
  sim.start_head();
  sim.start_worker();
  sim.wait(1.1 + cost);
  CHECK(sim.store().checkpoints.size() == 1);  // the first step is always saved
  sim.finish();
  CHECK(sim.saves == Approx(saves).margin(1));
}

TEST_CASE("every: auto does not take a frozen worker for a slow save") {
  SimulatedRun sim;
  sim.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::automatic;
  sim.saving = 0.01;
  sim.start_head();
  simulate::Worker& worker = sim.start_worker();
  sim.wait(1.005);
  worker.freeze();
  sim.wait(5);
  worker.thaw();
  sim.finish();
  CHECK(sim.saves == 10);
}

TEST_CASE("a run whose first trials all fail alike stops early, and shows the error once") {
  SimulatedRun sim;
  sim.settings.num_samples = 1000;
  sim.stepping = [](auto, auto) { return throws("no such file: data.bin"); };
  sim.start_head();
  sim.start_worker();
  sim.finish();
  CHECK(sim.store().experiment.state == ExperimentState::failed);
  CHECK(sim.store().experiment.error ==
        "the first 8 trials all failed in the same way, so no more were started");
  REQUIRE(sim.said(Kind::failure).size() == 1);
  CHECK_THAT(sim.said(Kind::failure).front(), Says("no such file: data.bin"));
}

TEST_CASE("so does a run whose trials all bring their workers down") {
  SimulatedRun sim;
  sim.settings.num_samples = 1000;
  sim.start_head();
  lose_workers(sim, 8 * 20, 0.5);
  sim.finish();
  CHECK(sim.store().experiment.state == ExperimentState::failed);
  CHECK(sim.store().trials.size() == 8);
}

TEST_CASE("one trial that works keeps a run going, however many fail") {
  SimulatedRun sim;
  sim.settings.num_samples = 30;
  sim.stepping = [](std::int64_t trial, auto) {
    return trial == 5 ? SimulatedRun::Call{1} : throws("out of memory");
  };
  sim.start_head();
  sim.start_worker();
  sim.finish();
  CHECK(sim.store().experiment.state == ExperimentState::finished);
  CHECK(sim.store().trials.size() == 30);
}

TEST_CASE("trials that cannot be placed say why") {
  SimulatedRun sim;
  sim.settings.resources.cpu = 2;
  sim.start_head();
  sim.wait(3);
  CHECK(sim.store().experiment.waiting == "trials wait for a worker to join");
  sim.start_worker();
  sim.wait(0.1);
  CHECK(sim.store().experiment.waiting ==
        "each trial needs 2 CPUs, but the largest worker has 1; lower resources.cpu or add a worker");
  sim.start_worker(2 * kWhole);
  sim.wait(0.1);
  CHECK(sim.store().experiment.waiting.empty());
  CHECK(sim.trial().state == TrialState::running);
}

}  // namespace ratchet::test

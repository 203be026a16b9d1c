#include "core/stage.hpp"
#include "support/catch.hpp"

namespace ratchet::test {
namespace {

using core::AttemptEnd;
using core::ExperimentState;
using core::TrialState;
using Kind = core::Note::Kind;

Stage::Call throws(const char* cause) { return {1, logic::Mishap{msg::Ended::How::failed, cause}}; }

/// The third step throws, once, at second 3.
void throw_once(Stage& stage) {
  stage.stepping = [thrown = false](auto, std::int64_t iteration) mutable {
    return iteration == 3 && !std::exchange(thrown, true) ? throws("the loader died") : Stage::Call{1};
  };
}

void lose_workers(Stage& stage, int count, Seconds lifetime) {
  for (int i = 0; i < count; ++i) {
    simulate::Worker& worker = stage.start_worker();
    stage.wait(lifetime);
    worker.kill(false);
    stage.wait(0.1);
  }
}

}  // namespace

TEST_CASE("a killed worker's trial goes on from its checkpoint") {
  Stage stage;
  stage.settings.checkpoint.every = 2;
  stage.start_head();
  lose_workers(stage, 1, 5.5);
  stage.start_worker();
  stage.finish();
  CHECK(stage.said() == Lines{"worker w0 joined from host", "worker w0 is lost: its connection closed",
                              "trial 0 lost its worker w0 at iteration 5", "worker w1 joined from host",
                              "trial 0 goes on from iteration 4 on w1 (1 to repeat)",
                              "trial 0 completed at iteration 10, loss 1"});
}

TEST_CASE("a failure counts once its worker is heard from a second later, and the retry does not wait") {
  Stage stage;
  throw_once(stage);
  stage.start_head();
  stage.start_worker();
  stage.wait(3.9);
  CHECK(stage.trial().failures == 0);
  CHECK(stage.attempt(1).started_at == 3);
  stage.wait(0.3);
  CHECK(stage.trial().failures == 1);
  CHECK(stage.trial().preemptions == 0);
}

TEST_CASE("a failure just before a notice or a death is a preemption") {
  const bool hard = GENERATE(false, true);
  Stage stage;
  stage.settings.max_failures = 0;
  throw_once(stage);
  stage.start_head();
  simulate::Worker& worker = stage.start_worker();
  stage.wait(3.9);
  CHECK(stage.trial().attempts == 1);  // a retry would not be allowed if this one counted
  hard ? worker.kill(false) : worker.notice();
  stage.start_worker();
  stage.finish();
  CHECK(stage.attempt(0).end == (hard ? AttemptEnd::worker_lost : AttemptEnd::notice));
  CHECK(stage.trial().state == TrialState::completed);
  CHECK(stage.trial().failures == 0);
  CHECK(stage.trial().preemptions == 1);
}

TEST_CASE("a trial fails when 20 workers in a row vanish under it") {
  Stage stage;
  stage.start_head();
  lose_workers(stage, 19, 0.5);
  CHECK(stage.trial().state == TrialState::pending);

  SECTION("the twentieth") {
    lose_workers(stage, 1, 0.5);
    CHECK(stage.trial().state == TrialState::failed);
    CHECK_THAT(stage.trial().error, Says("on 20 workers in a row as they vanished"));
  }
  SECTION("a new checkpoint breaks the row") {
    lose_workers(stage, 1, 1.5);
    lose_workers(stage, 19, 0.5);
    CHECK(stage.trial().state == TrialState::pending);
  }
  SECTION("so does an attempt that ends in good order") {
    stage.start_worker();
    stage.wait(0.5);
    stage.cluster.head()->interrupt();
    stage.finish();
    stage.cluster.workers().begin()->second->kill(false);
    stage.start_head();
    lose_workers(stage, 19, 0.5);
    CHECK(stage.trial().state == TrialState::pending);
  }
}

TEST_CASE("fifty notices do not fail a trial whose step outlasts them") {
  Stage stage;
  stage.settings.max_failures = 0;
  stage.settings.stop = {{"training_iteration", std::nullopt, 1}};
  stage.trainable.yields_after = 300;
  stage.stepping = [](auto, auto) { return Stage::Call{3600}; };
  stage.start_head();
  for (int i = 0; i < 50; ++i) {
    simulate::Worker& worker = stage.start_worker();
    stage.wait(60);
    worker.notice();
  }
  stage.start_worker();
  stage.finish();
  CHECK(stage.trial().state == TrialState::completed);
  CHECK(stage.trial().preemptions == 50);
  CHECK(stage.store().experiment.elapsed == Approx(3600).margin(1));
}

TEST_CASE("a head that was paused does not blame its workers") {
  Stage stage;
  simulate::Head& head = stage.start_head();
  simulate::Worker& worker = stage.start_worker();
  stage.wait(2.5);
  head.freeze();
  worker.freeze();
  stage.wait(100);
  head.thaw();
  stage.wait(5);
  worker.thaw();
  stage.finish();
  CHECK(stage.said() == Lines{"worker w0 joined from host", "trial 0 completed at iteration 10, loss 1"});
}

TEST_CASE("a silent worker is lost after worker_timeout, and a long step is not silence") {
  Stage stage;
  stage.stepping = [](auto, auto) { return Stage::Call{100}; };
  stage.start_head();
  simulate::Worker& worker = stage.start_worker();
  stage.wait(150.5);
  worker.kill(true);
  stage.wait(9);
  CHECK(stage.trial().preemptions == 0);
  stage.wait(2);
  CHECK(stage.said(Kind::worker).back() == "worker w0 is lost: it was silent for 10 s");
}

TEST_CASE("a remote worker attaches to a restarted head, and its attempt goes on") {
  Stage stage;
  simulate::Head& head = stage.start_head();
  stage.start_worker();
  stage.wait(2.5);
  head.kill(false);
  stage.wait(60);
  stage.start_head();
  stage.finish();
  CHECK(stage.trial().state == TrialState::completed);
  CHECK(stage.trial().attempts == 1);
}

TEST_CASE("a restarted head counts the leases of the last one against the budget") {
  Stage stage;
  stage.settings.num_samples = 2;
  stage.settings.stop.clear();
  stage.settings.budget.iterations = 1000;
  stage.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::never;
  stage.stepping = [](std::int64_t trial, auto) { return Stage::Call{trial == 0 ? 1 : 0.001}; };
  simulate::Head& head = stage.start_head();
  stage.start_worker(2 * kWhole);
  stage.wait(0.1);
  head.kill(false);
  stage.start_head();
  stage.finish();
  CHECK(stage.trial().progress.iteration() + stage.store().trials.at(1).progress.iteration() == 1000);
}

TEST_CASE("a larger stop takes effect even if its first head dies at once") {
  Stage stage;
  stage.start_head();
  stage.start_worker();
  stage.finish();
  stage.settings.stop = {{"training_iteration", std::nullopt, 12}};
  stage.start_head().kill(false);
  stage.start_head();
  stage.start_worker();
  stage.finish();
  CHECK(stage.trial().progress.iteration() == 12);
  CHECK(stage.attempt(1).from_iteration == 10);
}

TEST_CASE("a step that yielded counts in full against time_total_s") {
  Stage stage;
  stage.settings.stop = {{"time_total_s", std::nullopt, 300}};
  stage.settings.checkpoint.every = 100;
  stage.trainable.yields_after = 300;
  stage.stepping = [](auto, std::int64_t iteration) { return Stage::Call{iteration == 1 ? 310.0 : 1.0}; };
  stage.start_head();
  stage.start_worker();
  stage.finish();
  CHECK(stage.trial().progress.iteration() == 1);
}

TEST_CASE("every: auto saves each step while that is cheap, and otherwise for 5% of the time") {
  const auto [cost, saves] = GENERATE(table<Seconds, int>({{0.04, 1000}, {0.5, 105}, {5, 11}}));
  Stage stage;
  stage.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::automatic;
  stage.settings.stop = {{"training_iteration", std::nullopt, 1000}};
  stage.saving = cost;
  stage.start_head();
  stage.start_worker();
  stage.wait(1.1 + cost);
  CHECK(stage.store().checkpoints.size() == 1);  // the first step is always saved
  stage.finish();
  CHECK(stage.saves == Approx(saves).margin(1));
}

TEST_CASE("every: auto does not take a frozen worker for a slow save") {
  Stage stage;
  stage.settings.checkpoint.cadence = Experiment::Checkpoint::Cadence::automatic;
  stage.saving = 0.01;
  stage.start_head();
  simulate::Worker& worker = stage.start_worker();
  stage.wait(1.005);
  worker.freeze();
  stage.wait(5);
  worker.thaw();
  stage.finish();
  CHECK(stage.saves == 10);
}

TEST_CASE("a run whose first trials all fail alike stops early, and shows the error once") {
  Stage stage;
  stage.settings.num_samples = 1000;
  stage.stepping = [](auto, auto) { return throws("no such file: data.bin"); };
  stage.start_head();
  stage.start_worker();
  stage.finish();
  CHECK(stage.store().experiment.state == ExperimentState::failed);
  CHECK(stage.store().experiment.error ==
        "the first 8 trials all failed in the same way, so no more were started");
  REQUIRE(stage.said(Kind::failure).size() == 1);
  CHECK_THAT(stage.said(Kind::failure).front(), Says("no such file: data.bin"));
}

TEST_CASE("so does a run whose trials all bring their workers down") {
  Stage stage;
  stage.settings.num_samples = 1000;
  stage.start_head();
  lose_workers(stage, 8 * 20, 0.5);
  stage.finish();
  CHECK(stage.store().experiment.state == ExperimentState::failed);
  CHECK(stage.store().trials.size() == 8);
}

TEST_CASE("one trial that works keeps a run going, however many fail") {
  Stage stage;
  stage.settings.num_samples = 30;
  stage.stepping = [](std::int64_t trial, auto) {
    return trial == 5 ? Stage::Call{1} : throws("out of memory");
  };
  stage.start_head();
  stage.start_worker();
  stage.finish();
  CHECK(stage.store().experiment.state == ExperimentState::finished);
  CHECK(stage.store().trials.size() == 30);
}

TEST_CASE("trials that cannot be placed say why") {
  Stage stage;
  stage.settings.resources.cpu = 2;
  stage.start_head();
  stage.wait(3);
  CHECK(stage.store().experiment.waiting == "trials wait for a worker to join");
  stage.start_worker();
  stage.wait(0.1);
  CHECK(stage.store().experiment.waiting ==
        "each trial needs 2 CPUs, but the largest worker has 1; lower resources.cpu or add a worker");
  stage.start_worker(2 * kWhole);
  stage.wait(0.1);
  CHECK(stage.store().experiment.waiting.empty());
  CHECK(stage.trial().state == TrialState::running);
}

}  // namespace ratchet::test

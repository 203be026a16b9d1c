#include <array>

#include "core/simulated_run.hpp"
#include "support/catch.hpp"

// What a restarted head makes of the decisions and the requests that are stored.
namespace ratchet::test {
namespace {

using core::TrialState;
using Action = Decision::Action;
using Request = core::RequestRecord::Kind;
using Iterations = std::vector<std::int64_t>;

Iterations iterations_in(const SimulatedRun& sim) {
  Iterations all;
  for (const core::TrialRecord& trial : sim.store().trials) all.push_back(trial.progress.iteration());
  return all;
}

void run(SimulatedRun& sim) {
  sim.start_head();
  sim.start_worker(2 * kWhole);
  sim.finish();
}

/// Judges every trial once, at iteration 2, and resumes none.
struct AtSecondStep final : Scheduler {
  explicit AtSecondStep(std::function<Decision(TrialId)> its_rule) : rule(std::move(its_rule)) {}
  std::int64_t next_decision(TrialId /*trial*/, std::int64_t done) const override {
    return done < 2 ? 2 : kNever;
  }
  Decision on_report(const Report& report) override { return rule(report.trial); }

  std::string save() const override { return "nothing"; }
  void load(std::string_view /*snapshot*/) override {}

  std::function<Decision(TrialId)> rule;
};

void judge_by(SimulatedRun& sim, const std::function<Decision(TrialId)>& rule) {
  sim.settings.own_scheduler = [rule](const Space&, std::uint64_t) {
    return std::make_unique<AtSecondStep>(rule);
  };
}

SchedulerOptions scheduler_number(int number) {
  const std::array types = {SchedulerType::fifo, SchedulerType::median, SchedulerType::asha,
                            SchedulerType::asha, SchedulerType::pbt};
  return {.type = types.at(static_cast<std::size_t>(number)),
          .reduction_factor = 2,
          .max_t = 10,
          .variant = number == 3 ? AshaVariant::promote : AshaVariant::stop,
          .perturbation_interval = 3,
          .population = 8};
}

}  // namespace

TEST_CASE("a user's scheduler keeps its pauses when the program runs again") {
  SimulatedRun sim;
  sim.settings.num_samples = 2;
  judge_by(sim, [](TrialId) { return Decision{Action::pause}; });
  run(sim);
  run(sim);
  CHECK(iterations_in(sim) == Iterations{2, 2});
  CHECK(sim.trial().state == TrialState::paused);
}

TEST_CASE("a scheduler that would not have paused a trial does not strand it") {
  SimulatedRun sim;
  sim.settings.num_samples = 2;
  judge_by(sim, [](TrialId) { return Decision{Action::pause}; });
  run(sim);
  judge_by(sim,
           [](TrialId trial) { return Decision{trial == TrialId{0} ? Action::pause : Action::proceed}; });
  run(sim);
  CHECK(iterations_in(sim) == Iterations{2, 10});
}

TEST_CASE("nor does it strand those that its snapshot covers") {
  SimulatedRun sim;
  sim.settings.num_samples = 150;
  judge_by(sim, [](TrialId) { return Decision{Action::pause}; });
  run(sim);
  REQUIRE(sim.store().scheduler.order > 0);
  judge_by(sim, [](TrialId) { return Decision{Action::proceed}; });
  run(sim);
  CHECK(iterations_in(sim) == Iterations(150, 10));
}

TEST_CASE("a clone of a trial that does not exist is refused before it is stored") {
  SimulatedRun sim;
  judge_by(sim, [](TrialId) { return Decision{Action::clone, TrialId{99}}; });
  CHECK_THROWS_WITH(run(sim), "the scheduler replaces trial 0 by a clone of trial 99, which does not exist");
  CHECK(std::ranges::count(sim.store().events, core::Event::Action::clone, &core::Event::action) == 0);
}

TEST_CASE("a trial that passed a rung is not stopped for it by later rules") {
  SimulatedRun sim;
  sim.settings.num_samples = 4;
  sim.settings.scheduler = {.type = SchedulerType::median, .min_samples_required = 100};
  // Trial 3 is the worst at its first step, and the best after it.
  sim.loss = [](std::int64_t trial, std::int64_t iteration) {
    return trial < 3 ? 5.0 : iteration == 1 ? 9.0 : 1.0;
  };
  sim.start_head();
  sim.start_worker();
  sim.wait(31.5);
  REQUIRE(iterations_in(sim) == Iterations{10, 10, 10, 1});
  sim.cluster.head()->kill(false);

  sim.settings.scheduler = GENERATE(SchedulerOptions{.type = SchedulerType::median},
                                    SchedulerOptions{.type = SchedulerType::asha, .max_t = 10});
  sim.start_head();
  sim.finish();
  CHECK(iterations_in(sim) == Iterations{10, 10, 10, 10});
}

TEST_CASE("any scheduler takes over from any other, at any moment") {
  const int before = GENERATE(range(0, 5));
  const int after = GENERATE(range(0, 5));
  const Seconds moment = GENERATE(3.0, 9.5, 14.0, 22.5);
  CAPTURE(before, after, moment);
  SimulatedRun sim;
  sim.settings.num_samples = 8;
  sim.settings.space.parameters = {{"x", Float{}}};
  sim.settings.scheduler = scheduler_number(before);
  sim.loss = [](std::int64_t trial, std::int64_t iteration) {
    return static_cast<double>((trial * 5 + iteration * trial) % 7) / static_cast<double>(iteration);
  };
  sim.start_head();
  sim.start_worker(2 * kWhole);
  sim.wait(moment);
  if (sim.cluster.head() != nullptr) sim.cluster.head()->kill(false);
  const std::vector<core::TrialRecord> old = sim.store().trials;

  sim.settings.scheduler = scheduler_number(after);
  run(sim);
  CHECK(sim.store().experiment.state == core::ExperimentState::finished);
  for (const core::TrialRecord& trial : old) {
    if (has_ended(trial.state)) CHECK(sim.store().trial(trial.id) == trial);
  }
  // Only `promote` ends with paused trials, which are those that have not earned the next rung.
  for (const core::TrialRecord& trial : sim.store().trials)
    CHECK((has_ended(trial.state) || (after == 3 && trial.state == TrialState::paused)));
}

TEST_CASE("a clone that was decided on is made once, whenever the head dies") {
  const Seconds moment = GENERATE(range(4.5, 12.0, 0.5));
  CAPTURE(moment);
  SimulatedRun sim;
  sim.settings.num_samples = 3;
  sim.settings.space.parameters = {{"x", Float{}}};
  sim.thinking = 4;  // The decision comes while the searcher has the next id.
  judge_by(sim, [](TrialId trial) {
    return trial == TrialId{1} ? Decision{Action::clone, TrialId{0}, Config::from_json(R"({"x":0.5})")}
                               : Decision{};
  });
  sim.start_head();
  sim.start_worker(2 * kWhole);
  sim.wait(4.2);
  sim.start_worker();
  sim.wait(moment - 4.2);
  sim.cluster.head()->kill(false);
  sim.start_head();
  sim.finish();

  const auto& trials = sim.store().trials;
  CHECK(trials.size() == 4);
  CHECK(std::ranges::count(trials, std::optional(TrialId{0}), &core::TrialRecord::parent) == 1);
  CHECK(std::ranges::count(trials, R"({"x":0.5})", &core::TrialRecord::config) == 1);
}

TEST_CASE("a searcher that takes over is handed each trial as one observation") {
  struct Observer final : Searcher {
    explicit Observer(std::vector<Observation>& into) : seen(into) {}
    std::optional<Config> suggest(TrialId /*trial*/) override { return Config{}; }
    void observe(const Observation& observation) override { seen.push_back(observation); }
    std::vector<Observation>& seen;
  };
  SimulatedRun sim;
  sim.settings.num_samples = 2;
  sim.settings.space.parameters = {{"x", Float{}}};
  judge_by(sim,
           [](TrialId trial) { return Decision{trial == TrialId{0} ? Action::proceed : Action::pause}; });
  run(sim);

  std::vector<Observation> seen;
  sim.settings.num_samples = 3;
  sim.settings.search.type = SearchType::tpe;
  sim.settings.own_searcher = [&](const Space&, std::uint64_t) { return std::make_unique<Observer>(seen); };
  run(sim);
  REQUIRE(seen.size() == 2);
  CHECK(seen[0].config.to_json() == sim.trial().config);
  CHECK(seen[0].metrics.find("loss") == 10);
  CHECK(seen[0].outcome.value_or(Outcome{}).iteration == 10);
  CHECK((seen[1].trial == TrialId{1} && seen[1].own && seen[1].paused && !seen[1].outcome));
  REQUIRE(seen[1].curve.size() == 1);
  CHECK(seen[1].curve[0].loss == 2);
}

TEST_CASE("a cancellation that was acknowledged survives a kill, and is applied once") {
  SimulatedRun sim;
  sim.saving = 5;
  sim.start_head();
  sim.start_worker();
  sim.wait(2);
  bool acknowledged = false;
  sim.cluster.head()->request({.kind = Request::cancel}, [&](auto /*reply*/) { acknowledged = true; });
  while (!acknowledged) sim.cluster.timeline.advance();
  sim.cluster.head()->kill(true);
  REQUIRE(sim.trial().state == TrialState::running);

  sim.start_head();
  sim.finish();
  CHECK(sim.trial().state == TrialState::cancelled);
  CHECK(sim.store().experiment.error == "it was cancelled");
  run(sim);
  CHECK(sim.trial().state == TrialState::completed);
}

TEST_CASE("a live experiment retries its failed trials on request") {
  SimulatedRun sim;
  sim.settings.num_samples = 2;
  sim.settings.max_failures = 0;
  sim.stepping = [thrown = false](std::int64_t trial, std::int64_t iteration) mutable {
    if (trial != 0 || iteration != 3 || std::exchange(thrown, true)) return SimulatedRun::Call{1};
    return SimulatedRun::Call{1, logic::Breakdown{msg::Ended::How::failed, "the loader died"}};
  };
  sim.start_head();
  sim.start_worker(2 * kWhole);
  sim.wait(6);
  REQUIRE(sim.trial().state == TrialState::failed);
  sim.cluster.head()->request({.kind = Request::retry_failed}, [](auto /*reply*/) {});
  sim.finish();
  CHECK(iterations_in(sim) == Iterations{10, 10});
  CHECK(sim.attempt(1).from_iteration == 2);
  CHECK(sim.store().requests.at(0).done_at == 6);
}

}  // namespace ratchet::test

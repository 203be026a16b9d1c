// What every scheduler must do.

#include "cluster.hpp"

namespace ratchet::test {
namespace {

SchedulerOptions any_scheduler() {
  SchedulerOptions options{.grace_period = 2, .reduction_factor = 3, .max_t = 30};
  options.type = GENERATE(SchedulerType::fifo, SchedulerType::asha, SchedulerType::median, SchedulerType::pbt,
                          SchedulerType::automatic);
  if (options.type == SchedulerType::asha) {
    options.variant = GENERATE(AshaVariant::stop, AshaVariant::promote);
    options.brackets = GENERATE(1, 2);
  }
  return options;
}

TEST_CASE("every scheduler ends, and lets a trial as good as the best reach the end") {
  Cluster cluster{any_scheduler(), GENERATE(1, 2, 20), GENERATE(1U, 3U, 30U)};
  cluster.run();
  double best_rate = 0;
  for (int trial = 1; trial <= cluster.samples; ++trial)
    best_rate = std::max(best_rate, (trial * 37 % 101) / 101.0);
  // A population's best may have spent its first steps as another trial.
  const double share = cluster.options.type == SchedulerType::pbt ? 0.9 : 0.999;
  CHECK(cluster.best_final() <= -30 * best_rate * share);
}

TEST_CASE("every scheduler decides the same when restored before each call") {
  Cluster steady{any_scheduler()};
  Cluster restored{.options = steady.options, .restores = true};
  steady.run();
  restored.run();
  CHECK(steady.transcript == restored.transcript);
}

TEST_CASE("every scheduler repeats its decisions after a rollback, and counts a trial once") {
  Cluster steady{any_scheduler()};
  Cluster killed{.options = steady.options, .rolls_back = true};
  steady.run();
  killed.run();
  CHECK(steady.transcript == killed.transcript);
}

TEST_CASE("every scheduler loads its snapshot under a larger max_t, and no damaged one") {
  Cluster cluster{any_scheduler()};
  cluster.run();
  const std::string snapshot = cluster.scheduler().save();
  SchedulerOptions longer = cluster.options;
  longer.max_t = 300;
  const auto make = [&] { return make_scheduler(longer, rate_space(), 1); };
  CHECK_THROWS_AS(make()->load(snapshot.substr(0, snapshot.size() - 1)), std::invalid_argument);

  const auto scheduler = make();
  scheduler->load(snapshot);
  const auto done =
      std::ranges::find(cluster.trials, 30, [](const auto& trial) { return std::ssize(trial.losses); });
  const TrialId reopened{done - cluster.trials.begin()};
  scheduler->on_rollback(reopened, 30);
  const std::int64_t next = scheduler->next_decision(reopened, 30);
  CHECK(next > 30);
  CHECK((next < 300) == (longer.type != SchedulerType::fifo));
}

TEST_CASE("bad scheduler options name the field and the rule") {
  const auto make = [](const SchedulerOptions& options) { return make_scheduler(options, {}, 0); };
  CHECK_THROWS_WITH(make({.grace_period = 0}), "scheduler.grace_period is 0, but must be 1 or more");
  CHECK_THROWS_WITH(make({.reduction_factor = 1}), Says("reduction_factor is 1, but"));
  CHECK_THROWS_WITH(make({.grace_period = 9, .max_t = 8}), Says("at most the last iteration, which is 8"));
  CHECK_THROWS_WITH(make({.brackets = 0}), Says("brackets is 0"));
  CHECK_THROWS_WITH(make({.min_samples_required = 0}), Says("min_samples_required is 0"));
  CHECK_THROWS_WITH(make({.perturbation_interval = 0}), Says("perturbation_interval is 0"));
  CHECK_THROWS_WITH(make({.quantile_fraction = 0.6}), Says("quantile_fraction is 0.6"));
  CHECK_THROWS_WITH(make({.resample_probability = 2}), Says("resample_probability is 2"));
  CHECK_THROWS_WITH(make({.population = 0}), Says("population is 0"));
}

}  // namespace
}  // namespace ratchet::test

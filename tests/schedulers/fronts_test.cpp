// How the schedulers judge results that have several objectives, or limits.

#include <set>

#include "cluster.hpp"

namespace ratchet::test {
namespace {

using Results = std::vector<std::pair<double, Criteria>>;

/// Each trial reports once. Returns those that go on, at once or after a pause.
std::set<std::size_t> survivors(SchedulerOptions options, const Results& results) {
  options.max_t = 100;
  options.perturbation_interval = 1;
  options.population = std::ssize(results);
  const auto scheduler = make_scheduler(options, rate_space(), 0);
  std::set<std::size_t> going_on;
  for (std::size_t number = 0; number < results.size(); ++number) {
    const TrialId trial{static_cast<std::int64_t>(number)};
    const auto& [loss, criteria] = results[number];
    scheduler->on_start(trial, {{"rate", 0.5}, {"kind", "a"}});
    const Action action = scheduler->on_report({trial, 1, loss, loss, criteria, criteria}).action;
    if (action == Action::proceed) going_on.insert(number);
    if (action == Action::pause) scheduler->on_pause(trial);
  }
  const auto restored = make_scheduler(options, rate_space(), 0);
  restored->load(scheduler->save());
  for (const Replacement& replacement : restored->paused_to_replace(true)) {
    restored->on_end({replacement.trial, Ending::early_stopped, 1, 0});
    const TrialId clone{100 + static_cast<std::int64_t>(replacement.trial)};
    restored->on_start(clone, replacement.config);
    restored->on_clone(clone, replacement.parent, 1);
  }
  while (const std::optional<TrialId> trial = restored->paused_to_resume()) {
    going_on.insert(static_cast<std::size_t>(*trial));
    restored->on_resume(*trial);
  }
  return going_on;
}

std::vector<SchedulerOptions> every_scheduler() {
  return {{.type = SchedulerType::asha},
          {.type = SchedulerType::asha, .variant = AshaVariant::promote},
          {.type = SchedulerType::median},
          {.type = SchedulerType::pbt}};
}

}  // namespace

TEST_CASE("both ends of a trade-off go on, and a dominated trial does not") {
  Results results;
  for (int i = 1; i <= 9; ++i) results.emplace_back(i, Criteria({10.0 - i}));
  results.insert(results.end(), {{50, Criteria({0})}, {0, Criteria({50})}, {9.5, Criteria({9.5})}});
  for (const SchedulerOptions& options : every_scheduler()) {
    const std::set<std::size_t> going_on = survivors(options, results);
    CHECK((going_on.contains(9) && going_on.contains(10) && !going_on.contains(11)));
  }
}

TEST_CASE("a limit holds no trial back, and those within it are not crowded out") {
  Results results;
  for (int i = 1; i <= 9; ++i) results.emplace_back(i, Criteria({}, {1}));
  results.insert(results.end(), {{20, Criteria({}, {-1})}, {0, Criteria({}, {9})}, {10, Criteria({}, {2})}});
  for (const SchedulerOptions& options : every_scheduler()) {
    const std::set<std::size_t> going_on = survivors(options, results);
    CHECK((going_on.contains(9) && going_on.contains(10) && !going_on.contains(11)));
  }
}

TEST_CASE("no clone breaks a rule") {
  Space space = rate_space();
  space.where = {"rate <= 0.5", "kind == 'a'"};
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const auto scheduler =
        make_scheduler({.type = SchedulerType::pbt, .quantile_fraction = 0.5, .population = 2}, space, seed);
    for (const std::int64_t number : {0, 1}) {
      scheduler->on_start(TrialId{number}, {{"rate", 0.5}, {"kind", "a"}});
      scheduler->on_report({TrialId{number}, 4, static_cast<double>(number)});
      scheduler->on_pause(TrialId{number});
    }
    const Config clone = scheduler->paused_to_replace(true).at(0).config;
    CHECK((clone.get<double>("rate") <= 0.5 && clone.get<std::string>("kind") == "a"));
  }
}

}  // namespace ratchet::test

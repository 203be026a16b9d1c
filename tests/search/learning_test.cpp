#include <cmath>

#include "helpers.hpp"

namespace ratchet::test {
namespace {

SearchOptions any_learner() { return {GENERATE(SearchType::bayes, SearchType::tpe)}; }

double bowl(const Config& config) {
  return square(config.get<double>("x") - 0.3) + square(config.get<double>("y") - 0.7);
}

double best_of(const std::vector<Config>& configs, const auto& loss) {
  return loss(std::ranges::min(configs, {}, loss));
}

/// Starts a trial at a config of the test's choosing, and reports the given losses at rungs 2, 6 and 18.
void train(Searcher& searcher, std::int64_t number, const Config& config, const std::vector<double>& losses) {
  const TrialId trial{number};
  searcher.on_start(trial, config);
  std::int64_t iteration = 2;
  for (const double loss : losses) {
    if (iteration == 18) return searcher.on_end({trial, Ending::completed, iteration, loss});
    searcher.on_report({trial, iteration, loss, loss});
    iteration *= 3;
  }
  searcher.on_pause(trial);
}

TEST_CASE("a learning searcher closes in on an optimum") {
  const SearchOptions options = any_learner();
  const auto configs = run(*make_searcher(options, unit_square(), GENERATE(0, 1, 2)), 60, bowl);
  CHECK(best_of(configs, bowl) < (options.type == SearchType::bayes ? 1e-5 : 1e-3));  // 60 random draws: 5e-3
}

TEST_CASE("bayes does not depend on the objective's units") {
  const double scale = GENERATE(1e-200, 1e-9, 1e300);
  const auto loss = [&](const Config& config) { return (bowl(config) - 5) * scale; };
  CHECK(best_of(run(*make_searcher({}, unit_square(), 0), 30, loss), bowl) < 1e-4);
}

TEST_CASE("bayes finds the best branch of a conditional space") {
  const Space space{{{"kind", Choice{{"a", "b", "c"}}},
                     {"x", Float{0, 1}, {{"kind", {"b"}}}},
                     {"n", Int{1, 20}, {{"kind", {"b", "c"}}}}}};
  const auto loss = [](const Config& c) {
    return square(c.get("x", 0.0) - 0.8) + square(c.get("n", 0) - 13) / 100;
  };
  CHECK(best_of(run(*make_searcher({}, space, GENERATE(0, 1, 2)), 40, loss), loss) < 1e-3);
}

TEST_CASE("bayes leaves a valley that it has mined out") {
  const auto well = [](const Config& c, double x, double y) {
    return std::exp(-30 * (square(c.get<double>("x") - x) + square(c.get<double>("y") - y)));
  };
  const auto loss = [&](const Config& c) { return -well(c, 0.2, 0.2) - 1.05 * well(c, 0.8, 0.7); };
  const SearchOptions options{.first = {Config{{"x", 0.2}, {"y", 0.2}}}};
  CHECK(best_of(run(*make_searcher(options, unit_square(), GENERATE(0, 1, 2)), 40, loss), loss) < -1.04);
}

TEST_CASE("bayes sees through noise") {
  double phase = 0;
  const auto noisy = [&](const Config& config) {
    return bowl(config) + 0.05 * std::sin(square(phase += 7.7));
  };
  const auto configs = run(*make_searcher({}, unit_square(), 0), 70, noisy);
  // A uniform draw is this near one time in eight.
  CHECK(std::count_if(configs.end() - 30, configs.end(), [](const Config& c) { return bowl(c) < 0.04; }) >=
        20);
}

TEST_CASE("once a repeat has shown noise, bayes does not spend its trials in the corners") {
  Space space;
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) space.parameters.push_back({name, Float{0, 1}});
  int at_ends = 0;
  double phase = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const auto searcher = make_searcher({}, space, seed);
    Config config;
    for (std::int64_t number = 0; number < 40; ++number) {
      const TrialId trial{number};
      if (number != 1) config = searcher->suggest(trial).value_or(Config());
      searcher->on_start(trial, config);
      if (number == 1) searcher->on_repeat(trial, TrialId{0});
      double distance = 0;
      for (const Parameter& parameter : space.parameters) {
        const auto x = config.get<double>(parameter.name);
        distance += square(x - 0.35);
        at_ends += std::abs(x - 0.5) > 0.48 ? 1 : 0;
      }
      searcher->on_end(
          {trial, Ending::completed, 1, 0.2 * std::sin(square(phase += 7.7)) - std::exp(-5 * distance)});
    }
  }
  CHECK(at_ends < 200);  // of 1,200 values; uniform draws would put 48 there
}

TEST_CASE("a small space has no repeats, and the search ends with it") {
  const Space space{{{"n", Int{1, 6}}, {"kind", Choice{{"a", "b"}}}, {"m", Int{1, 4}, {{"kind", {"a"}}}}}};
  const auto searcher = make_searcher(any_learner(), space, 0);
  const auto configs =
      run(*searcher, 100, [](const Config& c) { return square(c.get<int>("n") - 2) + c.get("m", 0); });
  CHECK(configs.size() == 30);
  CHECK(distinct(configs).size() == 30);
}

TEST_CASE("running trials are not repeated either") {
  const auto searcher = make_searcher(any_learner(), {{{"n", Int{1, 400}}}}, 0);
  std::vector<Config> configs;
  while (configs.size() < 400) configs.push_back(start(*searcher, std::ssize(configs)));
  CHECK(distinct(configs).size() == 400);
  CHECK_FALSE(searcher->suggest(TrialId{400}));
}

TEST_CASE("a learning searcher stays out of where trials crash or diverge") {
  const SearchOptions options = any_learner();
  const auto [bad, ending] =
      GENERATE(std::pair(kInfinity, Ending::failed), std::pair(kInfinity, Ending::infeasible),
               std::pair(kInfinity, Ending::completed), std::pair(2e19, Ending::completed));
  const auto outside = [](const Config& config) { return config.get<double>("x") > 0.5; };
  const auto loss = [&, worst = bad](const Config& config) { return outside(config) ? worst : bowl(config); };
  const auto configs = run(*make_searcher(options, unit_square(), 0), 60, loss, ending);
  CHECK(std::count_if(configs.begin() + 20, configs.end(), outside) <= 6);  // blind: 20
  CHECK(best_of(configs, loss) < 2e-3);
}

TEST_CASE("a learning searcher goes on when all losses are the same") {
  const SearchOptions options = any_learner();
  const double loss = GENERATE(1.0, kInfinity);
  CHECK(distinct(run(*make_searcher(options, unit_square(), 0), 30, [&](const Config&) {
          return loss;
        })).size() == 30);
}

TEST_CASE("a learning searcher learns from trials that were stopped early") {
  const auto searcher = make_searcher(any_learner(), unit_square(), 0);
  int near = 0;
  for (int trial = 0; trial < 50; ++trial) {
    const double loss = bowl(start(*searcher, trial));
    searcher->on_report({TrialId{trial}, 2, loss, loss});
    searcher->on_end({TrialId{trial}, Ending::early_stopped, 2, loss});
    near += trial >= 30 && loss < 0.04 ? 1 : 0;
  }
  CHECK(near >= 12);  // blind: 2.5
}

TEST_CASE("bayes does not follow early values while they are at chance level") {
  // The first rungs favour the corner at 0, whether or not they say anything about the end.
  const auto suggestions_in_corner = [](bool is_slow) {
    const auto searcher = make_searcher({}, unit_square(), 0);
    std::int64_t trial = 0;
    for (; trial < 25; ++trial) {
      const double x = static_cast<double>(trial % 5) / 4;
      const double y = static_cast<double>(trial - trial % 5) / 20;
      searcher->on_start(TrialId{trial}, {{"x", x}, {"y", y}});
      const auto report = [&](std::int64_t iteration, double loss) {
        searcher->on_report({TrialId{trial}, iteration, loss, loss});
      };
      report(1, 10 + x + y);
      report(3, (is_slow ? 10 : 9) + x + y);
      if (trial == 0) report(7, 1);
      searcher->on_pause(TrialId{trial});
    }
    int count = 0;
    for (; trial < 45; ++trial) {
      const Config config = searcher->suggest(TrialId{trial}).value_or(Config());
      count += config.get<double>("x") < 0.7 && config.get<double>("y") < 0.7 ? 1 : 0;
    }
    return count;
  };
  CHECK(suggestions_in_corner(true) <= 12);
  CHECK(suggestions_in_corner(false) >= 17);
}

TEST_CASE("a rollback makes a searcher forget what came after it") {
  const SearchOptions options = any_learner();
  const auto next_after = [&](bool misled) {
    const auto searcher = make_searcher(options, unit_square(), 0);
    const auto configs = draw({SearchType::sobol}, unit_square(), 16);
    for (int trial = 0; trial < 16; ++trial) {
      train(*searcher, trial, configs[trial], {bowl(configs[trial])});
      if (misled) {
        searcher->on_report({TrialId{trial}, 6, -1.0 * trial, -1.0 * trial});
        searcher->on_end({TrialId{trial}, Ending::completed, 18, -1.0 * trial});
      }
      searcher->on_rollback(TrialId{trial}, 2);
    }
    return start(*searcher, 16);
  };
  CHECK(next_after(true) == next_after(false));
}

TEST_CASE("bayes spreads trials that run at once") {
  const auto searcher = make_searcher({}, unit_square(), GENERATE(0, 1, 2));
  run(*searcher, 8,
      [](const Config& c) { return std::sin(7 * c.get<double>("x")) * std::cos(5 * c.get<double>("y")); });
  std::vector<Config> batch;
  for (int trial = 8; trial < 14; ++trial) {
    const Config config = start(*searcher, trial);
    for (const Config& other : batch) {
      CHECK(std::hypot(config.get<double>("x") - other.get<double>("x"),
                       config.get<double>("y") - other.get<double>("y")) > 0.02);
    }
    batch.push_back(config);
  }
}

TEST_CASE("bayes still finds the optimum among more trials than it models") {
  const auto searcher = make_searcher({}, unit_square(), 0);
  const auto configs = draw({SearchType::random}, unit_square(), 2000);
  for (int trial = 0; trial < 2000; ++trial) {
    searcher->on_start(TrialId{trial}, configs[trial]);
    searcher->on_end({TrialId{trial}, Ending::completed, 1, bowl(configs[trial])});
  }
  CHECK(bowl(start(*searcher, 2000)) < best_of(configs, bowl));
}

TEST_CASE("bayes trusts early losses as far as they have predicted final ones") {
  const bool telling = GENERATE(true, false);
  const auto searcher = make_searcher({}, unit_square(), 0);
  const auto configs = draw({SearchType::sobol}, unit_square(), 40);
  for (int trial = 0; trial < 40; ++trial) {
    const double loss = bowl(configs[trial]);
    const double early = telling ? loss : 1 - loss;
    train(*searcher, trial, configs[trial], {early + 0.2, early + 0.1, loss});
  }
  CHECK(bowl(start(*searcher, 40)) < 0.02);
  CHECK(searcher->advise({2, 6, 18}).value_or(Advice{}).judge_from == (telling ? 2 : 6));
}

TEST_CASE("bayes advises resuming the paused trial that promises most, and no hopeless one") {
  const auto searcher = make_searcher({}, unit_square(), 0);
  CHECK_FALSE(searcher->advise({2, 6, 18}));
  const auto configs = draw({SearchType::sobol}, unit_square(), 20);
  for (int trial = 0; trial < 20; ++trial) {
    const double loss = bowl(configs[trial]);
    train(*searcher, trial, configs[trial], {loss + 0.2, loss + 0.1, loss});
  }
  train(*searcher, 20, {{"x", 0.95}, {"y", 0.05}}, {1.04});
  train(*searcher, 21, {{"x", 0.3}, {"y", 0.7}}, {0.05, -0.05});
  searcher->suggest(TrialId{22});
  CHECK(searcher->advise({2, 6, 18}).value_or(Advice{}).resume ==
        std::vector<Advice::Prospect>{{TrialId{21}, 6}});
}

TEST_CASE("bayes advises no hopeless trial merely because every config has been tried") {
  const auto searcher = make_searcher({}, Space{{{"n", Int{0, 11}}}}, 0);
  for (int n = 0; n < 12; ++n) {
    std::vector<double> losses{n + 0.2, n + 0.1, n + 0.0};
    if (n == 0 || n > 8) losses.resize(1);
    train(*searcher, n, {{"n", n}}, losses);
  }
  REQUIRE_FALSE(searcher->suggest(TrialId{12}));
  CHECK(searcher->advise({2, 6, 18}).value_or(Advice{}).resume ==
        std::vector<Advice::Prospect>{{TrialId{0}, 2}});
}

}  // namespace
}  // namespace ratchet::test

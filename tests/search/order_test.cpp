// The order in which a space is declared decides how configs are shown, and nothing else.

#include <ratchet/scheduler.hpp>

#include "helpers.hpp"
#include "space/layout.hpp"
#include "state/snapshot.hpp"

namespace ratchet::test {
namespace {

SearchType any_type() {
  return GENERATE(SearchType::random, SearchType::grid, SearchType::sobol, SearchType::bayes,
                  SearchType::tpe);
}

Space mixed() {
  return {{{"optimiser", Choice{{"sgd", "adam", "lion"}}},
           {"lr", Float{0.125, 1, true, 0.125}},
           {"nesterov", Choice{{true, false}}, {{"optimiser", {"lion", "sgd"}}, {"layers", {3, 1}}}},
           {"batch", Constant{64}},
           {"layers", Int{1, 9, false, 2}}}};
}

Space reversed(Space space) {
  std::ranges::reverse(space.parameters);
  for (Parameter& parameter : space.parameters) std::ranges::reverse(parameter.when);
  return space;
}

double loss_of(const Config& config) {
  return square(config.get<double>("lr") - 0.3) + config.get<int>("layers");
}

std::vector<std::string> names_in(const Config& config) {
  std::vector<std::string> names;
  for (const auto& [name, value] : config) names.push_back(name);
  return names;
}

/// Tells a new searcher of the trials of an earlier run, as a restart does, and returns those with what
/// follows.
std::vector<Config> continued(const SearchOptions& options, const Space& space, std::uint64_t seed,
                              std::vector<Config> configs, std::size_t total) {
  const bool repeats_suggestions = GENERATE(false, true);
  const auto searcher = make_searcher(options, space, seed);
  for (std::int64_t trial = 0; trial < std::ssize(configs); ++trial) {
    if (repeats_suggestions) searcher->suggest(TrialId{trial});
    searcher->on_start(TrialId{trial}, configs[trial]);
  }
  while (configs.size() < total) {
    const TrialId trial{std::ssize(configs)};
    const auto config = searcher->suggest(trial);
    if (!config) break;
    searcher->on_start(trial, *config);
    configs.push_back(*config);
  }
  return configs;
}

TEST_CASE("a seed gives the same configs however the space is ordered") {
  const SearchType type = any_type();
  const auto one = make_searcher({type, {{{"nesterov", true}, {"lr", 0.5}}, {{"layers", 5}}}}, mixed(), 3);
  const auto other =
      make_searcher({type, {{{"lr", 0.5}, {"nesterov", true}}, {{"layers", 5}}}}, reversed(mixed()), 3);
  const auto configs = run(*one, 24, loss_of);
  const auto others = run(*other, 24, loss_of);
  REQUIRE(configs.size() == 24);
  CHECK(configs == others);
  CHECK(one->save() == other->save());
  CHECK(names_in(configs[0]) == std::vector<std::string>{"optimiser", "lr", "nesterov", "batch", "layers"});
  CHECK(names_in(others[0]) == std::vector<std::string>{"layers", "batch", "nesterov", "lr", "optimiser"});
}

TEST_CASE("a seed gives the configs that it has always given for a space in sorted order") {
  const auto [type, second, third] = GENERATE(table<SearchType, Config, Config>({
      {SearchType::random, {{"x", 495}, {"y", 804}}, {{"x", 845}, {"y", 781}}},
      {SearchType::grid, {{"x", 0}, {"y", 0}}, {{"x", 0}, {"y", 1}}},
      {SearchType::sobol, {{"x", 448}, {"y", 479}}, {{"x", 53}, {"y", 965}}},
      {SearchType::bayes, {{"x", 448}, {"y", 479}}, {{"x", 53}, {"y", 965}}},
      {SearchType::tpe, {{"x", 448}, {"y", 479}}, {{"x", 53}, {"y", 965}}},
  }));
  const SearchOptions options{type, {Config{{"y", 5}}}};
  const Space space{{{"x", Int{0, 999}}, {"y", Int{0, 999}}}};
  const std::vector<Config> expected{Config{{"x", 533}, {"y", 5}}, second, third};
  CHECK(draw(options, space, 3, 3) == expected);
  CHECK(draw(options, reversed(space), 3, 3) == expected);
}

TEST_CASE("pbt makes the same clones however the space is ordered") {
  const auto clones_in = [](const Space& space) {
    const auto pbt = make_scheduler(
        {.type = SchedulerType::pbt, .perturbation_interval = 1, .quantile_fraction = 0.5, .population = 16},
        space, 3);
    std::vector<Config> clones;
    std::int64_t trial = 0;
    for (const Config& config : draw({SearchType::sobol}, space, 16)) {
      const auto loss = static_cast<double>(trial);
      pbt->on_start(TrialId{trial}, config);
      pbt->on_report({TrialId{trial}, 1, loss, loss});
      pbt->on_pause(TrialId{trial++});
    }
    for (const Replacement& replacement : pbt->paused_to_replace(true)) clones.push_back(replacement.config);
    return clones;
  };
  const auto clones = clones_in(mixed());
  REQUIRE(clones.size() == 8);
  CHECK(clones == clones_in(reversed(mixed())));
  CHECK(names_in(clones[0]).front() == "optimiser");
}

TEST_CASE("a grid that was begun in another order neither repeats nor skips a point") {
  const Space space{{{"y", Int{0, 2}}, {"x", Int{0, 3}}}};
  std::vector<Config> begun;
  for (int point = 0; point < 6; ++point) begun.push_back({{"y", point / 4}, {"x", point % 4}});
  const auto configs = continued({SearchType::grid}, space, 0, begun, 100);
  CHECK(configs.size() == 12);
  CHECK(distinct(configs).size() == 12);
}

TEST_CASE("a snapshot that numbers the parameters in another order is refused") {
  const Space space{{{"y", Int{0, 2}}, {"x", Int{0, 2}}}};
  const auto grid_at_second_point = [](const search::Layout& layout) {
    return search::save_snapshot(search::snapshot_label("grid", 1, layout.fingerprint()), std::int64_t{1},
                                 false, search::Point{0, 1}, std::set<std::uint64_t>());
  };
  const auto grid = make_searcher({SearchType::grid}, space, 0);
  CHECK_THROWS_AS(grid->load(grid_at_second_point(search::Layout::as_declared(space))),
                  std::invalid_argument);
  grid->load(grid_at_second_point(search::Layout(space)));
  CHECK(grid->suggest(TrialId{1}) == Config{{"x", 0}, {"y", 1}});
}

TEST_CASE("a first config that ran with other values filled in does not run again") {
  const Space space{{{"z", Int{0, 999}}, {"y", Int{0, 999}}, {"x", Int{0, 999}}}};
  const SearchOptions options{any_type(), {{{"x", 501}}, {{"y", 502}}, {{"z", 503}}}};
  const std::vector<Config> begun{{{"z", 7}, {"y", 502}, {"x", 501}}, {{"z", 8}, {"y", 502}, {"x", 9}}};
  const auto configs = continued(options, space, 0, begun, 6);
  CHECK(configs.at(2).get<int>("z") == 503);
  for (const Config& config : std::vector(configs.begin() + 2, configs.end())) {
    INFO(config.to_json());
    CHECK((config.get<int>("x") != 501 && config.get<int>("y") != 502));
  }
}

TEST_CASE("a first config that still waits is not filled in as one that ran") {
  const Space space{{{"y", Int{0, 1}}, {"x", Int{0, 1}}}};
  const SearchOptions options{SearchType::grid, {{{"x", 1}}, {{"x", 1}}}};
  const int y = GENERATE(0, 1);
  const auto configs = continued(options, space, 0, {Config{{"y", y}, {"x", 1}}}, 100);
  CHECK(configs.at(1) == Config{{"y", 1 - y}, {"x", 1}});
  CHECK(configs.size() == 4);
  CHECK(distinct(configs).size() == 4);
}

TEST_CASE("a problem names the parameter that was declared first") {
  const Space cycle{{{"n", Int{}, {{"m", {1}}}}, {"m", Int{}, {{"n", {1}}}}}};
  CHECK(cycle.problems().at(0).field.at(0) == "n");
  CHECK(reversed(cycle).problems().at(0).field.at(0) == "m");
}

}  // namespace
}  // namespace ratchet::test

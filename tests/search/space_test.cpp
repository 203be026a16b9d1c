#include <cmath>

#include "helpers.hpp"

namespace ratchet::test {
namespace {

std::string text_of(const std::vector<Problem>& problems) {
  std::string text;
  for (const Problem& problem : problems) {
    for (const std::string& part : problem.field) text += "." + part;
    text += " " + problem.message + "\n";
  }
  return text;
}

std::set<std::string> values_of(const Parameter& parameter, SearchType type) {
  std::set<std::string> values;
  for (const Config& config : draw({type}, {{parameter}}, 64))
    values.insert(config.at(parameter.name).to_json());
  return values;
}

Space nested() {
  return {{{"nesterov", Choice{{true, false}}, {{"momentum", {0.5, 1.0}}}},
           {"optimiser", Choice{{"sgd", "adam"}}},
           {"momentum", Float{0, 1, false, 0.5}, {{"optimiser", {"sgd"}}}}}};
}

TEST_CASE("a stepped range has exactly its steps") {
  const auto type =
      GENERATE(SearchType::random, SearchType::grid, SearchType::sobol, SearchType::bayes, SearchType::tpe);
  CHECK(values_of({"n", Int{1, 10, false, 3}}, type) == std::set<std::string>{"1", "4", "7", "10"});
  CHECK(values_of({"n", Int{1, 9, false, 3}}, type) == std::set<std::string>{"1", "4", "7"});
  CHECK(values_of({"x", Float{0, 0.3, false, 0.1}}, type) ==
        std::set<std::string>{"0.0", "0.1", "0.2", "0.3"});
}

TEST_CASE("equal bounds make a constant") {
  const Space space{{{"x", Float{0.25, 0.25, true}}, {"n", Int{3, 3}}, {"name", Constant{"a"}}}};
  CHECK(space.size() == 1);
  const auto type =
      GENERATE(SearchType::random, SearchType::grid, SearchType::sobol, SearchType::bayes, SearchType::tpe);
  CHECK(draw({type}, space, 1).at(0) == Config{{"x", 0.25}, {"n", 3}, {"name", "a"}});
}

TEST_CASE("the widest int range is drawn from") {
  constexpr auto kMost = std::numeric_limits<std::int64_t>::max();
  const Space space{{{"n", Int{-kMost - 1, kMost}}}};
  CHECK_FALSE(space.size());
  CHECK(distinct(draw({SearchType::random}, space, 50)).size() == 50);
}

TEST_CASE("draws are uniform on the scale that was asked for") {
  const Space space{{{"lr", Float{1e-6, 1, true}}, {"n", Int{1, 4}}}};
  const auto configs = draw({SearchType::random}, space, 4000);
  const auto share = [&](auto holds) {
    return static_cast<double>(std::ranges::count_if(configs, holds)) / 4000;
  };
  CHECK(share([](const Config& c) { return c.get<double>("lr") < 1e-3; }) == Approx(0.5).margin(0.03));
  CHECK(share([](const Config& c) { return c.get<int>("n") == 1; }) == Approx(0.25).margin(0.03));
  CHECK(share([](const Config& c) { return c.get<int>("n") == 4; }) == Approx(0.25).margin(0.03));
}

TEST_CASE("sixteen Sobol points fill a four by four grid") {
  std::set<std::pair<int, int>> cells;
  for (const Config& config : draw({SearchType::sobol}, unit_square(), 16, GENERATE(0, 1, 2))) {
    cells.emplace(4 * config.get<double>("x"), 4 * config.get<double>("y"));
  }
  CHECK(cells.size() == 16);
}

TEST_CASE("a trial's config follows from the seed and its number") {
  const Space space{{{"x", Int{0, 99}}, {"y", Int{0, 99}}}};
  const SearchOptions options{GENERATE(SearchType::random, SearchType::grid, SearchType::sobol),
                              {Config{{"x", 50}}}};
  const auto in_turn = draw(options, space, 20, 7);
  const auto fresh = make_searcher(options, space, 7);
  CHECK_FALSE(fresh->learns());
  CHECK(start(*fresh, 0) == in_turn.at(0));
  for (const int trial : {19, 1, 5}) CHECK(fresh->suggest(TrialId{trial}) == in_turn.at(trial));
  CHECK(draw(options, space, 20, 8) != in_turn);
}

TEST_CASE("a grid visits each config once, and ends") {
  const auto configs = draw({SearchType::grid}, nested(), 100);
  CHECK(nested().size() == 6);  // adam; sgd without momentum; and two momentums with and without nesterov
  CHECK(configs.size() == 6);
  CHECK(distinct(configs).size() == 6);
}

TEST_CASE("a grid does not repeat its first configs") {
  const auto configs = draw({SearchType::grid, {Config{{"n", 3}}}}, {{{"n", Int{1, 4}}}}, 100);
  CHECK(configs == std::vector<Config>{{{"n", 3}}, {{"n", 1}}, {{"n", 2}}, {{"n", 4}}});
}

TEST_CASE("a first config brings the parents that its values need") {
  const Config config =
      draw({SearchType::random, {Config{{"nesterov", true}}}}, nested(), 1, GENERATE(0, 1, 2, 3)).at(0);
  CHECK(config.get<bool>("nesterov"));
  CHECK(config.get<std::string>("optimiser") == "sgd");
  CHECK(config.get<double>("momentum") > 0);
}

TEST_CASE("a bad space names the field and the rule") {
  const auto problems = [](std::vector<Parameter> parameters) {
    return text_of(Space{std::move(parameters)}.problems());
  };
  CHECK(problems({{"lr", Float{0, 1, true}}}) == ".lr.low is 0, but a log range must be above 0\n");
  CHECK_THAT(problems({{"n", Int{5, 1}}}), Says(".n.low is 5, but must not be above high"));
  CHECK_THAT(problems({{"n", Int{1, 5, false, 0}}}), Says(".n.step is 0"));
  CHECK_THAT(problems({{"x", Float{0, kInfinity}}}), Says(".x.high is inf"));
  CHECK_THAT(problems({{"x", Float{0, 1, false, -1}}}), Says(".x.step is -1"));
  CHECK_THAT(problems({{"c", Choice{}}}), Says(".c.values is empty"));
  CHECK_THAT(problems({{"c", Choice{{"a", "a"}}}}), Says("twice"));
  CHECK_THAT(problems({{"n", Int{}}, {"n", Int{}}}), Says(".n is declared twice"));
  CHECK_THAT(problems({{"n", Int{}, {{"m", {1}}}}}), Says(".n.when.m is not a parameter"));
  CHECK_THAT(problems({{"n", Int{}, {{"m", {7}}}}, {"m", Int{}}}),
             Says("is 7, but must be an integer from 0 to 1"));
  CHECK_THAT(problems({{"n", Int{}, {{"x", {0.5}}}}, {"x", Float{}}}), Says("continuous"));
  CHECK_THAT(problems({{"n", Int{}, {{"m", {1}}}}, {"m", Int{}, {{"n", {1}}}}}),
             Says("depend on each other"));
  CHECK_THAT(problems(std::vector<Parameter>(1001)), Says("the limit is 1,000"));
  CHECK_THROWS_WITH(make_searcher({}, {{{"n", Int{5, 1}}}}, 0), Says("space.n.low is 5"));
}

TEST_CASE("bad search options name the field and the rule") {
  const auto first = [](const Config& config) {
    return text_of(SearchOptions{.first = {config}}.problems(nested()));
  };
  CHECK(first({{"momentum", 1}}).empty());
  CHECK_THAT(first({{"momentum", 0.3}}),
             Says(".first.0.momentum is 0.3, but must be a number from 0 to 1 in steps"));
  CHECK_THAT(first({{"lr", 0.3}}), Says(".first.0.lr is not a parameter"));
  CHECK_THAT(first({{"optimiser", "adam"}, {"nesterov", true}}), Says("rule out its `when`"));
  CHECK_THROWS_WITH(make_searcher({SearchType::grid}, unit_square(), 0), Says("`x` is a continuous range"));
}

}  // namespace
}  // namespace ratchet::test

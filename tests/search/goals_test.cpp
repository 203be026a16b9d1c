// Rules, several objectives, limits and repeats, by ask and tell.

#include <array>
#include <cmath>
#include <random>

#include <ratchet/repeats.hpp>

#include "helpers.hpp"
#include "model/fronts.hpp"

namespace ratchet::test {
namespace {

constexpr std::array kSearchers{SearchType::bayes, SearchType::tpe, SearchType::sobol, SearchType::random,
                                SearchType::grid};

Space transformer(std::vector<std::string> where) {
  return {{{"hidden", Int{1, 1000}},
           {"heads", Int{1, 16}},
           {"kind", Choice{{"conv", "attention"}}},
           {"model.depth", Choice{{nullptr, 3, 8}}},
           {"window", Int{1, 3}, {{"kind", {"conv"}}}}},
          std::move(where)};
}

/// Tells the searcher the losses that `losses` gives, the second as an objective or as an excess.
std::vector<std::vector<double>> explore(SearchType type, bool is_limit, int count, const auto& losses) {
  const auto searcher = make_searcher({type}, unit_square(), 1);
  std::vector<std::vector<double>> found;
  for (int trial = 0; trial < count; ++trial) {
    const Config config = start(*searcher, trial);
    const auto& both = found.emplace_back(losses(config.get<double>("x"), config.get<double>("y")));
    searcher->on_end({TrialId{trial}, Ending::completed, 1, both[0],
                      is_limit ? Criteria({}, {both[1]}) : Criteria({both[1]})});
  }
  return found;
}

/// Runs 40 configs whose true losses are 0, 0.1, 0.2 and so on. Returns the number of repeats.
int run_repeats(Repeats& repeats, double noise, std::uint64_t seed) {
  constexpr std::int64_t kConfigs = 40;
  std::mt19937_64 dice(seed);
  std::vector<std::int64_t> config_of;
  for (std::int64_t configs = 0;;) {
    const TrialId trial{std::ssize(config_of)};
    const std::optional<TrialId> first = repeats.next({configs < kConfigs});
    if (!first && configs == kConfigs) return static_cast<int>(std::ssize(config_of) - kConfigs);
    config_of.push_back(first ? config_of[static_cast<std::size_t>(*first)] : configs++);
    repeats.on_start(trial, first);
    const double luck = noise * (static_cast<double>(dice() % 2001) / 1000 - 1);
    repeats.on_end({trial, Ending::completed, 1, 0.1 * static_cast<double>(config_of.back()) + luck});
  }
}

}  // namespace

TEST_CASE("a rule means what it would in Python") {
  const Config config{{"hidden", 7}, {"heads", 2}, {"kind", "attention"}, {"model.depth", nullptr}};
  const auto holds = [&](const std::string& rule) {
    return !ConfigRules(transformer({rule})).broken_by(config);
  };
  for (const char* rule : {"hidden % heads == 1",
                           "-hidden % heads == 1",
                           "hidden // heads == 3",
                           "hidden / heads == 3.5",
                           "heads ** 3 == 8",
                           "-heads ** 2 == -4",
                           "not hidden == heads",
                           "not hidden < 9 or heads == 2",
                           "hidden > 9 and heads > 9 or kind == 'attention'",
                           "kind != \"conv\" && max(hidden, heads, 1) <= 7",
                           "model.depth == None",
                           "model.depth > 100",
                           "window > 100",
                           "abs(log2(heads) - 1) < 1e-9",
                           "hidden * heads % 4 == 2",
                           "(hidden > 1) == true",
                           "floor(hidden / 2) == ceil(2.5)",
                           "heads == 2 or hidden / (heads - 2) > 1",
                           "not window > 1",
                           "min(hidden, window) < 3",
                           "hidden - -heads - 1 == 8",
                           "heads ** -1 == 0.5"}) {
    CAPTURE(rule);
    CHECK(holds(rule));
  }
  for (const char* rule : {"hidden % heads == 0", "not hidden > heads", "not hidden > 9 and heads > 9",
                           "kind == 'conv'", "model.depth != null", "hidden % (heads - 2) == 0",
                           "hidden % (heads - 2) != 0", "hidden / (heads - 2) > 1", "sqrt(-heads) != 1",
                           "kind == 'conv' and window > 1", "2 ** 3 ** heads == 64"}) {
    CAPTURE(rule);
    CHECK_FALSE(holds(rule));
  }
}

TEST_CASE("a mistake in a rule has its place and its cause") {
  const std::vector<std::tuple<std::string, std::size_t, std::string>> mistakes{
      {"hidden % hed == 0", 9, "`hed`, which is unknown"},
      {"hidden = heads", 7, "write `==`"},
      {"1 < heads < 5", 10, "chain"},
      {"kind == conv", 8, "in quotes"},
      {"kind == 'cnov'", 8, "no value of `kind`"},
      {"kind < 3", 0, "text can only"},
      {"hidden % heads", 0, "no condition"},
      {"(hidden > 1", 11, "closing bracket"},
      {"hidden > * 2", 9, "cannot be read"},
      {"hidden >", 8, "ends too soon"},
      {"", 0, "names nothing"},
      {"heads > 1, hidden > 1", 9, "comma"},
      {"heads > 16", 0, "met by no config"}};
  for (const auto& [rule, offset, cause] : mistakes) {
    CAPTURE(rule);
    const std::vector<Problem> problems = transformer({"hidden > 0", rule}).problems();
    REQUIRE(problems.size() == 1);
    CHECK(problems[0].field == std::vector<std::string>{"where", "1"});
    CHECK(problems[0].offset == offset);
    CHECK_THAT(problems[0].message, Says(cause));
  }
}

TEST_CASE("no searcher breaks a rule that one config in a thousand meets, and none runs short") {
  for (const SearchType type : kSearchers) {
    const auto configs =
        run(*make_searcher({type, {{{"heads", 3}}}}, transformer({"hidden == 60 * heads"}), 0), 40,
            [](const Config& config) { return config.get<double>("heads"); });
    CHECK(configs.size() == 40);
    CHECK(configs[0].get<int>("hidden") == 180);
    for (const Config& config : configs) CHECK(config.get<int>("hidden") == 60 * config.get<int>("heads"));
  }
}

TEST_CASE("a grid visits every valid config in order, and leaps over the others") {
  const std::vector<std::string> rules{"a + e > 4", "b != c", "d > a",  "c == 1 and d < 2", "e % 2 == 0",
                                       "a > 1",     "b < d",  "b == e", "a == 0 or d == 3"};
  const auto visit = [](const Space& space, int count) {
    return run(*make_searcher({SearchType::grid}, space, 0), count, [](const Config&) { return 0.0; });
  };
  Space space{{{"a", Int{0, 3}},
               {"b", Int{0, 2}},
               {"c", Int{0, 2}},
               {"d", Int{0, 3}, {{"c", {1}}}},
               {"e", Int{0, 3}}}};
  const std::vector<Config> all = visit(space, 1000);
  for (const std::string& one : rules) {
    for (const std::string& other : rules) {
      space.where = {one, other};
      std::vector<Config> valid = all;
      std::erase_if(valid, [rules = ConfigRules(space)](const Config& config) {
        return rules.broken_by(config).has_value();
      });
      CAPTURE(one, other);
      CHECK((valid.empty() || visit(space, 1000) == valid));
    }
  }
  Space huge{{}, {"a + h > 190"}};
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"})
    huge.parameters.push_back({name, Int{0, 99}});
  CHECK(visit(huge, 3).at(2).get<int>("a") == 92);
}

TEST_CASE("a space is used up when its valid configs are") {
  const Space space{{{"low", Int{1, 6}}, {"high", Int{1, 6}}}, {"low < high"}};
  for (const SearchType type : {SearchType::bayes, SearchType::tpe, SearchType::grid}) {
    const std::vector<Config> configs = draw({type}, space, 100);
    CHECK(configs.size() == 15);
    CHECK(distinct(configs).size() == 15);
  }
  CHECK_THAT((SearchOptions{SearchType::bayes, {{{"low", 6}}}}.problems(space).at(0).message),
             Says("low < high"));
}

TEST_CASE("fronts are those that peeling gives") {
  std::mt19937_64 dice(1);
  for (std::size_t objectives = 1; objectives <= 4; ++objectives) {
    std::vector<std::vector<double>> points(150, std::vector<double>(objectives));
    for (auto& point : points) std::ranges::generate(point, [&] { return static_cast<double>(dice() % 8); });
    const std::vector<std::size_t> numbers = search::front_numbers(points);
    for (std::size_t one = 0; one < points.size(); ++one) {
      std::size_t expected = 0;
      for (std::size_t other = 0; other < points.size(); ++other) {
        if (covers(points[other], points[one]) && points[other] != points[one])
          expected = std::max(expected, numbers[other] + 1);
      }
      CHECK(numbers[one] == expected);
    }
  }
}

TEST_CASE("bayes and tpe spread their trials along a front") {
  for (const SearchType type : {SearchType::bayes, SearchType::tpe}) {
    const auto found = explore(type, false, 70, [](double x, double y) {
      return std::vector{x + 4 * square(y - 0.3), 1 - x + 4 * square(y - 0.3)};
    });
    std::set<int> thirds;
    int near = 0;
    for (const auto& losses : std::span(found).subspan(30)) {
      if (losses[0] + losses[1] > 1.1) continue;
      ++near;
      thirds.insert(std::min(2, static_cast<int>(3 * losses[0])));
    }
    CHECK(near >= 20);  // of random configs, 9 are
    CHECK(thirds.size() == 3);
  }
}

TEST_CASE("bayes finds the best config at a limit that few meet") {
  const auto found = explore(SearchType::bayes, true, 40, [](double x, double y) {
    return std::vector{x + y, std::hypot(x - 0.8, y - 0.8) - 0.1};
  });
  double best = kInfinity;
  for (const auto& losses : found) best = losses[1] <= 0 ? std::min(best, losses[0]) : best;
  CHECK(best < 1.6 - 0.1 * std::sqrt(2) + 0.02);
}

TEST_CASE("repeats take no point of the Sobol sequence") {
  const std::vector<Config> plain = draw({SearchType::sobol}, unit_square(), 3);
  const auto searcher = make_searcher({SearchType::sobol}, unit_square(), 0);
  searcher->on_start(TrialId{1}, start(*searcher, 0));
  searcher->on_repeat(TrialId{1}, TrialId{0});
  CHECK(start(*searcher, 2) == plain[1]);
}

TEST_CASE(
    "auto spends three repeats on a deterministic trainable, and up to half as many again on a noisy one") {
  Repeats exact;
  CHECK(run_repeats(exact, 0, 0) == 3);
  CHECK(exact.ranking().front().first == TrialId{0});
  CHECK(exact.ranking().front().standard_error == 0);

  std::int64_t named = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Repeats noisy;
    const int repeats = run_repeats(noisy, 0.6, seed);
    CHECK((repeats >= 6 && repeats <= 20));
    CHECK(noisy.ranking().front().runs.size() > 1);
    named += static_cast<std::int64_t>(noisy.ranking().front().first);
  }
  CHECK(named <= 30);  // one place from the best, on average
}

TEST_CASE("a config's evidence is its mean, and a run that diverges or breaks a limit counts against it") {
  Repeats repeats(3);
  auto add = [&, next = std::int64_t{0}](const std::vector<double>& losses, double last_excess) mutable {
    const TrialId first{next};
    for (const double& loss : losses) {
      const TrialId trial{next++};
      repeats.on_start(trial, trial == first ? std::nullopt : std::optional(first));
      repeats.on_end(
          {trial, Ending::completed, 1, loss, Criteria({}, {&loss == &losses.back() ? last_excess : -1})});
    }
  };
  add({0, 0, 0}, 5);
  add({1, 1, kInfinity}, 0);
  add({2, 3, 7}, 1);
  const std::vector<Evidence> ranking = repeats.ranking();
  CHECK(
      (ranking[0].first == TrialId{6} && ranking[1].first == TrialId{3} && !ranking[2].criteria.eligible()));
  CHECK(ranking[0].loss == 4);
  CHECK(std::abs(ranking[0].standard_error.value_or(0) - std::sqrt(7.0 / 3)) < 1e-12);
  CHECK_FALSE(repeats.next({}));
  add({-5}, 0);
  CHECK((repeats.ranking()[0].first == TrialId{6} && repeats.ranking()[1].is_in_doubt));
}

}  // namespace ratchet::test

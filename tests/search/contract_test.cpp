// What every searcher must do.

#include <cmath>
#include <functional>

#include "helpers.hpp"

namespace ratchet::test {
namespace {

using Call = std::function<void(Searcher&)>;

SearchOptions any_searcher() {
  const auto type =
      GENERATE(SearchType::random, SearchType::grid, SearchType::sobol, SearchType::bayes, SearchType::tpe);
  return {type, {Config{{"layers", 3}}, Config{{"optimiser", "adam"}}}};
}

Space space_for(const SearchOptions& options) {
  const auto step = options.type == SearchType::grid ? std::optional(0.125) : std::nullopt;
  return {{{"lr", Float{0.125, 1, true, step}},
           {"layers", Int{1, 9, false, 2}},
           {"optimiser", Choice{{"sgd", "adam"}}},
           {"momentum", Float{0, 1, false, step}, {{"optimiser", {"sgd"}}}},
           {"hidden", Choice{{Value::List{64}, Value::List{64, 32}}}},
           {"batch", Constant{64}}}};
}

double loss_of(const Config& config, std::int64_t iteration) {
  return square(config.get<double>("lr") - 0.3) + config.get("momentum", 0.2) +
         1.0 / static_cast<double>(iteration);
}

/// One of the things that may become of a trial.
std::vector<Call> fate_of(std::int64_t number, const Config& config) {
  const TrialId trial{number};
  const auto report = [&](std::int64_t at) -> Call {
    return [=](Searcher& s) { s.on_report({trial, at, loss_of(config, at), loss_of(config, at)}); };
  };
  const auto end = [&](Ending ending, std::int64_t at) -> Call {
    return [=](Searcher& s) { s.on_end({trial, ending, at, at > 0 ? loss_of(config, at) : kInfinity}); };
  };
  const Call roll_back = [=](Searcher& s) { s.on_rollback(trial, 1); };
  const Call pause = [=](Searcher& s) { s.on_pause(trial); };
  const Call resume = [=](Searcher& s) { s.on_resume(trial); };
  const std::vector<std::vector<Call>> fates{{report(2), report(6), end(Ending::completed, 18)},
                                             {report(2), end(Ending::early_stopped, 2)},
                                             {report(2), pause},
                                             {report(2), roll_back, report(2), pause, resume, report(6)},
                                             {end(Ending::failed, 0), roll_back, end(Ending::completed, 18)},
                                             {end(Ending::infeasible, 0)},
                                             {end(Ending::cancelled, 0)}};
  return fates[number % fates.size()];
}

/// Two trials at a time, each with some fate. `call` makes each call that is not a suggestion.
std::vector<Config> transcript(std::unique_ptr<Searcher>& searcher,
                               const std::function<void(const Call&)>& call) {
  std::vector<Config> configs;
  for (std::int64_t trial = 0; trial < 26; ++trial) {
    const Config config = searcher->suggest(TrialId{trial}).value_or(Config{});
    configs.push_back(config);
    call([=](Searcher& s) { s.on_start(TrialId{trial}, config); });
    if (trial > 0) std::ranges::for_each(fate_of(trial - 1, configs[trial - 1]), call);
  }
  return configs;
}

TEST_CASE("every searcher suggests whole configs of the space, its first ones first") {
  const SearchOptions options = any_searcher();
  const Space space = space_for(options);
  auto searcher = make_searcher(options, space, 1);
  const auto configs = transcript(searcher, [&](const Call& call) { call(*searcher); });
  CHECK(configs[0].get<int>("layers") == 3);
  CHECK(configs[1].get<std::string>("optimiser") == "adam");
  CHECK(distinct(configs).size() == configs.size());
  for (const Config& config : configs) {
    INFO(config.to_json());
    CHECK(space.problems_with(config).empty());
    CHECK(config.size() == (config.get<std::string>("optimiser") == "sgd" ? 6 : 5));
  }
}

TEST_CASE("every searcher goes on the same when restored after each event, or asked for advice") {
  const SearchOptions options = any_searcher();
  const auto make = [&] { return make_searcher(options, space_for(options), 1); };
  auto steady = make();
  auto restored = make();
  CHECK(transcript(steady, [&](const Call& call) { call(*steady); }) ==
        transcript(restored, [&](const Call& call) {
          const std::string snapshot = restored->save();
          restored = make();
          restored->load(snapshot);
          restored->advise({2, 6, 18});
          call(*restored);
        }));
  CHECK(steady->advise({2, 6, 18}) == restored->advise({2, 6, 18}));
  CHECK(steady->save() == restored->save());
}

TEST_CASE("every searcher remembers its trials from their events alone") {
  const SearchOptions options = any_searcher();
  auto old = make_searcher(options, space_for(options), 1);
  const auto restarted = make_searcher(options, space_for(options), 1);
  auto configs = transcript(old, [&](const Call& call) {
    call(*old);
    call(*restarted);
  });
  for (int i = 0; i < 5; ++i) configs.push_back(start(*restarted, std::ssize(configs)));
  CHECK(distinct(configs).size() == configs.size());
}

TEST_CASE("every searcher refuses a snapshot that is cut short or not its own") {
  const SearchOptions options = any_searcher();
  const auto make = [&] { return make_searcher(options, space_for(options), 1); };
  auto searcher = make();
  transcript(searcher, [&](const Call& call) { call(*searcher); });
  const std::string snapshot = searcher->save();
  CHECK_THROWS_AS(make()->load(snapshot.substr(0, snapshot.size() - 1)), std::invalid_argument);
  CHECK_THROWS_AS(make()->load("something else"), std::invalid_argument);
  Space wider = space_for(options);
  wider.parameters[1].domain = Int{1, 11, false, 2};
  CHECK_THROWS_AS(make_searcher(options, wider, 1)->load(snapshot), std::invalid_argument);
}

TEST_CASE("every searcher takes trials from outside its space") {
  const SearchOptions options = any_searcher();
  const Space space = space_for(options);
  const auto searcher = make_searcher(options, space, 1);
  for (int trial = 0; trial < 20; ++trial) {
    searcher->on_start(TrialId{trial}, {{"lr", 5 + trial}, {"other", true}});
    searcher->on_end({TrialId{trial}, Ending::completed, 1, 1.0 * trial});
  }
  CHECK(space.problems_with(start(*searcher, 20)).empty());
}

TEST_CASE("advice survives as text") {
  const Advice advice{6, {{TrialId{12}, 2}, {TrialId{3}, 18}}};
  CHECK(Advice::from_string(advice.to_string()) == advice);
  CHECK(Advice::from_string(Advice{}.to_string()) == Advice{});
  CHECK_THROWS_AS(Advice::from_string("6 12@"), std::invalid_argument);
  CHECK_THROWS_AS(Advice::from_string(""), std::invalid_argument);
}

}  // namespace
}  // namespace ratchet::test

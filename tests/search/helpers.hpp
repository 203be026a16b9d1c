#pragma once

#include <algorithm>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include <ratchet/searcher.hpp>

#include "support/catch.hpp"

namespace ratchet::test {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline double square(double x) { return x * x; }

inline Space unit_square() { return {{{"x", Float{0, 1}}, {"y", Float{0, 1}}}}; }

/// Asks for a config and confirms it.
inline Config start(Searcher& searcher, std::int64_t trial) {
  Config config = searcher.suggest(TrialId{trial}).value_or(Config{});
  REQUIRE_FALSE(config.empty());
  searcher.on_start(TrialId{trial}, config);
  return config;
}

/// Runs trials one after the other, until `count` or the end of the space.
inline std::vector<Config> run(Searcher& searcher, int count, const auto& loss,
                               Ending if_infinite = Ending::completed) {
  std::vector<Config> configs;
  for (TrialId trial{}; std::ssize(configs) < count; trial = TrialId{std::ssize(configs)}) {
    const auto config = searcher.suggest(trial);
    if (!config) break;
    searcher.on_start(trial, *config);
    const double value = loss(*config);
    searcher.on_end({trial, value == kInfinity ? if_infinite : Ending::completed, 1, value});
    configs.push_back(*config);
  }
  return configs;
}

inline std::vector<Config> draw(const SearchOptions& options, const Space& space, int count,
                                std::uint64_t seed = 0) {
  return run(*make_searcher(options, space, seed), count, [](const Config&) { return 0.0; });
}

inline std::set<std::string> distinct(const std::vector<Config>& configs) {
  std::set<std::string> texts;
  for (const Config& config : configs) texts.insert(config.to_json());
  return texts;
}

}  // namespace ratchet::test

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <ratchet/searcher.hpp>

namespace ratchet::bench {

enum class Kind { front, limit, noise };

/// A problem with several objectives, a limit on the second, or noise. docs/search-benchmarks.md has the
/// rules.
struct TradeoffProblem {
  std::string name;
  Space space;
  /// The losses of a config, or with noise those of its recorded runs.
  std::function<std::vector<double>(const Config&)> losses;
  /// The same for the configs that regret is measured against: a table's rows, or a sample of a function.
  std::vector<std::vector<double>> rows;
  double limit = 0;
  bool is_noisy = false;
  std::vector<double> reference;  ///< for the hypervolume; by default the medians of `rows`
};

/// Each TASK.csv has a row for each config, and TASK.json beside it has `space`, `objectives` and `limit`.
std::vector<TradeoffProblem> recorded_problems(const std::filesystem::path& folder);
/// ZDT, DTLZ and noisy functions, to tell a better searcher from one that only suits the tables.
std::vector<TradeoffProblem> synthetic_problems();

/// Runs one search, and judges what `ratchet best` would name.
double regret(const TradeoffProblem& problem, Kind kind, const SearchOptions& search, std::uint64_t seed);

}  // namespace ratchet::bench

#include "validate/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "messages/ids.hpp"

namespace ratchet::validate {
namespace {

/// A gap this many times the spread of the restores is not chance. So the rounding noise of a GPU does not
/// hide a lost optimiser.
constexpr double kBeyondChance = 100;

/// One metric's value at each step.
using Series = std::vector<std::optional<double>>;

double distance(std::optional<double> a, std::optional<double> b) {
  if (a == b || (a && b && std::isnan(*a) && std::isnan(*b))) return 0;
  return a && b && std::isfinite(*a) && std::isfinite(*b) ? std::abs(*a - *b) : kForever;
}

double distance(const Series& a, const Series& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, distance(a[i], b[i]));
  return largest;
}

/// By metric, a series for each run. All have the same length, though a run may have ended early.
std::map<std::string, std::vector<Series>> tabulate(const std::vector<Steps>& runs) {
  const std::size_t length = std::ranges::max(runs, {}, &Steps::size).size();
  std::map<std::string, std::vector<Series>> table;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (std::size_t step = 0; step < runs[run].size(); ++step) {
      for (const auto& [name, value] : runs[run][step])
        table.try_emplace(name, runs.size(), Series(length)).first->second[run][step] = value;
    }
  }
  return table;
}

}  // namespace

std::vector<Difference> compare(const Steps& uninterrupted, const std::vector<Steps>& restores) {
  std::vector<Steps> runs = restores;
  runs.push_back(uninterrupted);
  std::vector<Difference> differences;
  for (const auto& [metric, series] : tabulate(runs)) {
    const Series& expected = series.back();
    const Series& restored = series.front();
    const double gap = distance(expected, restored);
    if (gap == 0) continue;
    double spread = 0;
    for (std::size_t i = 1; i < restores.size(); ++i)
      spread = std::max(spread, distance(restored, series[i]));
    std::size_t step = 0;
    while (distance(expected[step], restored[step]) == 0) ++step;
    differences.push_back({metric, step, expected[step], restored[step], gap <= kBeyondChance * spread});
  }
  return differences;
}

bool varies(const Steps& steps) {
  return std::ranges::any_of(steps,
                             [&](const Metrics& step) { return !compare({steps[0]}, {{step}}).empty(); });
}

}  // namespace ratchet::validate

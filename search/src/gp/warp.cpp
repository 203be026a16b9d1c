#include "gp/warp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ratchet::search::gp {

ArrayXd standardise(const std::vector<double>& losses) {
  constexpr double kLargest = 1e100;
  if (losses.empty()) return {};
  // Halved, so that no difference overflows.
  const double lowest = std::ranges::min(losses) / 2;
  std::vector<double> gaps;
  for (const double loss : losses) {
    if (std::isfinite(loss) && loss / 2 > lowest) gaps.push_back(loss / 2 - lowest);
  }
  if (gaps.empty() && std::ranges::min(losses) == std::ranges::max(losses)) return {};
  if (gaps.empty()) gaps.push_back(1);
  std::ranges::sort(gaps);
  const double unit = gaps[(gaps.size() - 1) / 2];
  const double failed = 2 * std::min(gaps.back() / unit, kLargest);
  ArrayXd result(std::ssize(losses));
  for (Index row = 0; row < result.size(); ++row) {
    result[row] = std::isfinite(losses[row]) ? std::min((losses[row] / 2 - lowest) / unit, kLargest) : failed;
  }
  return result;
}

std::vector<double> normal_scores(const std::vector<double>& losses) {
  std::vector<double> sorted = losses;
  std::ranges::sort(sorted);
  std::vector<double> scores;
  for (const double loss : losses) {
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), loss);
    const double share =
        (static_cast<double>(first - sorted.begin()) + static_cast<double>(end - first) / 2) /
        static_cast<double>(sorted.size());
    scores.push_back(4.91 *
                     (std::pow(share, 0.14) - std::pow(1 - share, 0.14)));  // Tukey's lambda distribution
  }
  return scores;
}

Warped warp(const ArrayXd& losses, double knee) {
  constexpr double kFlat = 4;
  const double offset = std::exp(knee);
  // With the slope at the lowest loss itself, the likelihood would grow for ever as the knee shrinks.
  const double second = (losses > 0).select(losses, std::numeric_limits<double>::max()).minCoeff();
  Warped result{VectorXd(losses.size()), VectorXd(losses.size())};
  for (Index row = 0; row < losses.size(); ++row) {
    const double loss = losses[row] > 0 ? losses[row] : second;
    const double once = 1 + std::log1p(loss / offset) / kFlat;
    const double twice = std::log(once);
    const double by_knee = -loss / (offset + loss) / once / kFlat;
    result.values[row] = losses[row] > 0 ? twice : 0;
    result.values_by[row] = losses[row] > 0 ? by_knee : 0;
    result.log_jacobian -= std::log(offset + loss) + twice;
    result.log_jacobian_by -= offset / (offset + loss) + by_knee;
  }
  result.values.array() -= result.values.mean();
  result.values_by.array() -= result.values_by.mean();
  return result;
}

}  // namespace ratchet::search::gp

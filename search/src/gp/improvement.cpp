#include "gp/improvement.hpp"

#include <cmath>
#include <numbers>

namespace ratchet::search::gp {

LogImprovement log_improvement(double mean, double deviation, double target) {
  const double score = (target - mean) / deviation;
  const double log_density = -(score * score + std::log(2 * std::numbers::pi)) / 2;
  double value = 0;
  double slope = 0;
  if (score > -25) {
    const double below = std::erfc(-score / std::numbers::sqrt2) / 2;
    const double improvement = score * below + std::exp(log_density);
    value = std::log(improvement);
    slope = below / improvement;
  } else {  // the series of Mills' ratio
    const double inverse = 1 / (score * score);
    const double series = 1 - inverse * (3 - 15 * inverse);
    value = log_density + std::log(inverse * series);
    slope = -score * (1 - inverse * (1 - 3 * inverse)) / series;
  }
  return {std::log(deviation) + value, -slope / deviation, (1 - slope * score) / deviation};
}

}  // namespace ratchet::search::gp

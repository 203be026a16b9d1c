#include "model/gittins.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace ratchet::search {
namespace {

constexpr int kSteps = 12;
constexpr int kHinges = 12;

/// A convex function of the margin x: the sum of weight * max(0, x - at).
struct Hinge {
  double at = 0;
  double weight = 0;
};

struct Gain {
  double value = 0;
  double slope = 0;
};

/// The expected value of the function after a normal step from `x`.
Gain expected(const std::vector<Hinge>& hinges, double x, double deviation) {
  Gain gain;
  for (const Hinge& hinge : hinges) {
    const double score = (x - hinge.at) / deviation;
    const double above = std::erfc(-score / std::numbers::sqrt2) / 2;
    const double density = std::exp(-score * score / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    gain.value += hinge.weight * deviation * (score * above + density);
    gain.slope += hinge.weight * above;
  }
  return gain;
}

/// Newton's method on the logarithm, which is close to concave, so it neither crawls nor overshoots twice.
double break_even(const std::vector<Hinge>& hinges, double deviation, double cost) {
  double x = hinges.front().at + cost;
  for (int step = 0; step < kSteps; ++step) {
    const Gain gain = expected(hinges, x, deviation);
    const double move = std::log(gain.value / cost) * gain.value / gain.slope;
    x -= std::min(move, 3 * deviation);
    if (std::abs(move) < 1e-3 * deviation) break;
  }
  return x;
}

}  // namespace

double gittins_margin(std::span<const Stage> stages) {
  // Backward induction on what the remaining stages are worth, as a function of the margin.
  std::vector<Hinge> worth{{0, 1}};
  double variance = 0;
  double margin = 0;
  for (std::size_t index = stages.size(); index-- > 0;) {
    const double deviation = std::max(stages[index].surprise, 1e-6 * stages[index].cost);
    margin = break_even(worth, deviation, stages[index].cost);
    if (index == 0) break;
    variance += deviation * deviation;
    const double width = (std::max(worth.front().at - margin, 0.0) + 3 * std::sqrt(variance)) / kHinges;
    std::vector<Hinge> earlier;
    double slope = 0;
    for (int i = 0; i < kHinges; ++i) {
      const double next = i + 1 < kHinges ? expected(worth, margin + (i + 0.5) * width, deviation).slope : 1;
      earlier.push_back({margin + i * width, next - slope});
      slope = next;
    }
    worth = std::move(earlier);
  }
  return margin;
}

}  // namespace ratchet::search

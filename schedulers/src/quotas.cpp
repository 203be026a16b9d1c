#include "quotas.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::schedulers {
namespace {

std::vector<double> thinned(const Course& course, double trials, double finalists) {
  const auto rungs = static_cast<double>(course.stages.size() - 1 - course.judged_from);
  finalists = std::min(trials, finalists);
  std::vector<double> quotas;
  for (const Course::Stage& stage : course.stages) {
    const auto passed = static_cast<double>(quotas.size() - std::min(quotas.size(), course.judged_from));
    // The second rung is the first to show a trend, so it drops more than the others, and the last one fewer.
    const double way =
        passed == 0 ? 0 : (passed + (passed >= 2 && passed < rungs && rungs > 3 ? 1.0 / 3 : 0)) / rungs;
    quotas.push_back(std::max(stage.entered, std::round(trials * std::pow(finalists / trials, way))));
  }
  return quotas;
}

/// The largest whole number up to `high` that is affordable, or else `low`.
double most(double low, double high, const auto& is_affordable) {
  for (high = std::floor(high); low < high;) {
    const double middle = std::ceil((low + high) / 2);
    if (is_affordable(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace

double Course::cost_of(const std::vector<double>& quotas) const {
  double cost = 0;
  for (std::size_t index = 0; index < stages.size(); ++index)
    cost += (quotas[index] - stages[index].entered) * stages[index].cost;
  return cost;
}

std::vector<double> Course::quotas() const {
  // Where training is not scarce, more than the very best get their chance.
  if (std::isinf(budget))
    return thinned(*this, most_trials, std::max(least_finalists, std::floor(std::sqrt(most_trials) / 2)));
  constexpr double kMostTrials = 1e12;
  const auto fits = [&](double trials, double finalists) {
    return cost_of(thinned(*this, trials, finalists)) <= budget;
  };
  const double trials = most(1, std::min({most_trials, budget + stages.front().entered, kMostTrials}),
                             [&](double count) { return fits(count, least_finalists); });
  if (trials >= most_trials) {
    return thinned(*this, trials,
                   most(least_finalists, trials, [&](double count) { return fits(trials, count); }));
  }
  std::vector<double> quotas = thinned(*this, trials, least_finalists);
  const double spare = std::max(0.0, std::floor((budget - cost_of(quotas)) / stages.front().cost));
  quotas.front() = std::max(quotas.front(), std::min(quotas.front() + spare, most_trials));
  return quotas;
}

}  // namespace ratchet::schedulers

#include "model/criterion_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "gp/warp.hpp"

namespace ratchet::search {
namespace {

double interpolate(const std::vector<double>& from, const std::vector<double>& to, double value) {
  const auto upper =
      static_cast<std::size_t>(std::upper_bound(from.begin() + 1, from.end() - 1, value) - from.begin());
  return std::lerp(to[upper - 1], to[upper], (value - from[upper - 1]) / (from[upper] - from[upper - 1]));
}

}  // namespace

CriterionModel::CriterionModel(const Layout& layout, const History& history, const Observations& observations,
                               const gp::VectorXd& hyperparameters)
    : surrogate_(layout, observations, hyperparameters), is_exact_(gp::Kernel(hyperparameters).is_exact()) {
  surrogate_.assume_busy(layout, history);
  const gp::VectorXd all = gp::warp(observations.losses, hyperparameters[gp::kWarp]).values;
  std::map<double, double> pairs;
  for (gp::Index row = 0; row < all.size(); ++row) pairs[observations.reported[row]] = all[row];
  for (const auto& [value, image] : pairs) {
    if (!warped_.empty() && image <= warped_.back()) continue;
    // A failure stands a little above the highest value. The lowest is finite, since the losses differ.
    values_.push_back(std::isfinite(value) ? value
                                           : std::max(2 * values_.back() - values_.front(),
                                                      values_.back() + std::abs(values_.back()) + 1));
    warped_.push_back(image);
  }
  if (values_.size() == 1) {
    values_.push_back(values_.front() + std::abs(values_.front()) + 1);
    warped_.push_back(warped_.front() + 1);
  }
  // The slope between the two outermost values is a matter of chance, so it is taken over a quarter of them.
  const std::size_t quarter = std::max<std::size_t>(values_.size() / 4, 1);
  for (std::vector<double>* list : {&values_, &warped_}) {
    list->push_back(2 * list->back() - (*list)[list->size() - 1 - quarter]);
    list->insert(list->begin(), 2 * list->front() - (*list)[quarter]);
  }
}

double CriterionModel::warped(double value) const { return interpolate(values_, warped_, value); }

double CriterionModel::unwarped(double warped) const { return interpolate(warped_, values_, warped); }

// Trials may sit exactly at a limit, as with a count or a flag. They are safely within it.
double CriterionModel::threshold(double limit) const {
  const auto above = std::ranges::upper_bound(values_, limit);
  const bool is_seen = above != values_.begin() && above != values_.end() && above[-1] == limit;
  return warped(is_seen ? std::midpoint(limit, *above) : limit);
}

}  // namespace ratchet::search

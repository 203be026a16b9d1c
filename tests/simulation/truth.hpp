#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include <ratchet/experiment.hpp>

#include "messages/front.hpp"
#include "messages/progress.hpp"

// What results are worth, worked out from their metrics alone and not by `Objective`.
namespace ratchet::simulation {

/// None unless the result is eligible.
inline std::optional<Losses> true_losses(const Experiment& settings, const Result& result) {
  const Metrics metrics = Metrics::from_json(result.metrics);
  const double loss = metrics.find("loss").value_or(kForever);
  const double cost = metrics.find("cost").value_or(kForever);
  const auto is_outside = [&](const Experiment::Limit& limit) {
    return cost > limit.at_most || cost < limit.at_least;
  };
  if (!std::isfinite(loss) || std::ranges::any_of(settings.require, is_outside)) return std::nullopt;
  Losses losses{settings.mode == Experiment::Mode::max ? -loss : loss};
  if (!settings.objectives.empty()) losses.push_back(cost);
  return losses.back() < kForever ? std::optional(losses) : std::nullopt;
}

inline bool is_dominated(const Losses& losses, const std::set<Losses>& others) {
  return std::ranges::any_of(others, [&](const Losses& other) {
    return other != losses && other.front() <= losses.front() && other.back() <= losses.back();
  });
}

}  // namespace ratchet::simulation

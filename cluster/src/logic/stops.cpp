#include "logic/stops.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::logic {

bool completes(const Stops& stops, const Result& result, const Metrics& metrics) {
  if (result.iteration >= stops.iteration || result.total_seconds >= stops.total_seconds) return true;
  if (metrics.find("done").value_or(0) != 0) return true;
  return std::ranges::any_of(stops.bounds, [&](const Bound& bound) {
    const std::optional<double> value = metrics.find(bound.metric);
    return value && std::isfinite(*value) &&
           ((bound.at_most && *value <= *bound.at_most) || (bound.at_least && *value >= *bound.at_least));
  });
}

bool completes(const Stops& stops, const Result& result) {
  if (result.iteration == 0) return false;
  return result.iteration >= stops.iteration || completes(stops, result, Metrics::from_json(result.metrics));
}

// A trial that has yet to measure an objective or a limit would end without any result that counts.
bool is_out_of_patience(const Stops& stops, const Progress& progress) {
  if (!stops.patience || !progress.last.loss || progress.iteration() - progress.gained_at < *stops.patience)
    return false;
  return progress.last.loss == kForever ||
         (progress.lows.violation() < kForever &&
          std::ranges::count(progress.lows.further_losses(), kForever) == 0);
}

bool completes(const Stops& stops, const Progress& progress) {
  return is_out_of_patience(stops, progress) || completes(stops, progress.last);
}

}  // namespace ratchet::logic

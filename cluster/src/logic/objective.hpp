#pragma once

#include <optional>

#include <ratchet/metrics.hpp>

#include "messages/plan.hpp"
#include "messages/progress.hpp"

// What a result means for its trial. Head and worker must agree on it, so both ask here.
namespace ratchet::logic {

/// An objective of this size or more is a diverged run, whatever its sign. It ranks last, like NaN.
inline constexpr double kDiverged = 1e19;

/// None if the result leaves the objective out.
std::optional<double> loss_of(const Plan& plan, const Metrics& metrics);

/// Whether the trial is complete with this result. `metrics` are the result's own.
bool completes(const Stops& stops, const Result& result, const Metrics& metrics);
bool completes(const Stops& stops, const Result& result);

}  // namespace ratchet::logic

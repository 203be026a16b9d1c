#pragma once

#include <optional>

#include <ratchet/metrics.hpp>

#include "messages/plan.hpp"
#include "messages/progress.hpp"

// Whether a result ends its trial. The head and the worker must agree on that, so both ask here.
namespace ratchet::logic {

/// Whether the trial is complete with this result. `metrics` are the result's own.
bool completes(const Stops& stops, const Result& result, const Metrics& metrics);
bool completes(const Stops& stops, const Result& result);

/// Whether the trial's newest result has the objective, and comes `patience` iterations after its last gain.
bool is_out_of_patience(const Stops& stops, const Progress& progress);
/// For the head: whether the trial is complete by its newest result, or by its lack of gains.
bool completes(const Stops& stops, const Progress& progress);

}  // namespace ratchet::logic

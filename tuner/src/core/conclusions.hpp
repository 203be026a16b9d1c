#pragma once

#include <string>
#include <vector>

#include "core/experiment_view.hpp"

// What a run that has finished has to say about its results.
namespace ratchet::core {

/// Empty if `best` has something to name.
std::string why_no_answer(const ExperimentView& experiment);

/// A sentence for each range at whose edge the best configs crowd, with the `--set` that widens it.
std::vector<std::string> crowded_edges(const ExperimentView& experiment);

}  // namespace ratchet::core

#pragma once

#include <ratchet/experiment.hpp>

#include "messages/objective.hpp"

namespace ratchet::experiment {

inline Objective objective_of(const Experiment& settings) {
  return {settings.metric, settings.mode == Experiment::Mode::max, settings.score == Experiment::Score::last};
}

}  // namespace ratchet::experiment

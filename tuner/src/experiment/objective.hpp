#pragma once

#include <ratchet/experiment.hpp>

#include "messages/objective.hpp"

namespace ratchet::experiment {

inline Objective objective_of(const Experiment& settings) {
  Objective objective{settings.metric,
                      settings.mode == Experiment::Mode::max,
                      settings.score == Experiment::Score::last,
                      {},
                      settings.require};
  for (const Experiment::Aim& aim : settings.objectives) {
    if (aim.metric != settings.metric)
      objective.further.push_back({aim.metric, aim.mode == Experiment::Mode::max});
  }
  return objective;
}

/// The space, with the rules of `where`.
inline Space space_of(const Experiment& settings) {
  Space space = settings.space;
  space.where.insert(space.where.end(), settings.where.begin(), settings.where.end());
  return space;
}

}  // namespace ratchet::experiment

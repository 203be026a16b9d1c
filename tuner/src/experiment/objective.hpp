#pragma once

#include <algorithm>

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

inline bool has_other_limits(const Experiment& one, const Experiment& other) {
  return !std::ranges::equal(one.require, other.require, [](const auto& limit, const auto& twin) {
    return limit.metric == twin.metric && limit.at_most == twin.at_most && limit.at_least == twin.at_least;
  });
}

/// The space, with the rules of `where`.
inline Space space_of(const Experiment& settings) {
  Space space = settings.space;
  space.where.insert(space.where.end(), settings.where.begin(), settings.where.end());
  return space;
}

}  // namespace ratchet::experiment

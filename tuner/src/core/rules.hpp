#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <ratchet/experiment.hpp>

#include "core/pool.hpp"
#include "core/records.hpp"
#include "messages/plan.hpp"

namespace ratchet::core {

Demand demand_of(const Experiment& experiment);

/// An experiment's settings, in the terms of the core.
struct Rules {
  /// `experiment.seed` must be set. `files` are its `files`, if remote workers may join. `job` is its
  /// `Program::job`.
  Rules(Experiment experiment, ExperimentId id, std::optional<Contents> files, std::string job = {});

  Experiment settings;
  Plan plan;
  Demand demand;

  /// The trial's loss as `score` defines it; +infinity if it has none.
  double score(const Progress& progress) const;
  /// The objective that a loss stands for.
  double value(double loss) const { return plan.maximise ? -loss : loss; }

  /// Below 2^31, which every library takes as a seed, and different for every trial.
  std::uint64_t seed_of(TrialId trial) const;
};

inline bool has_ended(TrialState state) {
  return state != TrialState::pending && state != TrialState::running && state != TrialState::paused;
}

}  // namespace ratchet::core

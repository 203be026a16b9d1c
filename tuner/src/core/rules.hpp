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

  bool is_script() const { return plan.program.script.has_value(); }
  bool has_repeats() const { return settings.repeats != 1; }
  bool is_low_priority() const { return settings.priority == Experiment::Priority::low; }
  /// The plan's, unless the trial has been extended.
  Stops stops_of(const TrialRecord& trial) const {
    return trial.extended_to > 0 ? Stops{trial.extended_to} : plan.stops;
  }

  /// As JSON: the stored config, with the `was` of each parameter that is newer than the trial.
  std::string config_of(const TrialRecord& trial) const;

  /// Below 2^31, which every library takes as a seed, and different for every trial.
  std::uint64_t seed_of(TrialId trial) const;
};

}  // namespace ratchet::core

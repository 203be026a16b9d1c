#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <ratchet/scheduler.hpp>

#include "standing.hpp"

namespace ratchet::schedulers {

/// Where ASHA's rungs are, and which of them a trial meets. Rungs count from 0, and bracket b starts at rung
/// b. A rung's number does not depend on `max_t`, so state that names it survives a larger one.
class Ladder {
 public:
  Ladder(const SchedulerOptions& options, std::uint64_t seed);

  /// Each later bracket costs `reduction_factor` times as much a trial, and so gets that many times fewer.
  std::int32_t bracket(TrialId trial) const;

  std::int64_t next_decision(TrialId trial, const Standing& standing, std::int64_t iteration) const;
  /// The same for a map of entries that each have a `standing`, and that may lack the trial.
  std::int64_t next_decision_among(const auto& entries, TrialId trial, std::int64_t iteration) const {
    const auto found = entries.find(trial);
    return next_decision(trial, found == entries.end() ? Standing{} : found->second.standing, iteration);
  }

  /// The highest rung that the report has reached, if that is one of the trial's own.
  std::optional<std::int32_t> rung_of(const Report& report) const;

  /// kNever for a rung that is not below `max_t`.
  std::int64_t iteration_of(std::int32_t rung) const;

  /// Without a last iteration there is no final result to predict.
  bool takes_advice() const { return options_.advice && options_.max_t && !iterations_.empty(); }
  /// What `Scheduler::rungs` answers.
  std::vector<std::int64_t> for_advice() const;

  /// The settings that a snapshot depends on.
  std::string label(std::string_view kind) const;

 private:
  std::int32_t rungs_up_to(std::int64_t iteration) const;

  SchedulerOptions options_;
  std::uint64_t seed_;
  std::vector<std::int64_t> iterations_;
};

}  // namespace ratchet::schedulers

#pragma once

#include "core/records.hpp"
#include "store/reader.hpp"

namespace ratchet::report {

/// What it has cost one trial, or all, to be interrupted and to be ready for that.
struct Cost {
  std::int64_t preemptions = 0;
  std::int64_t steps_repeated = 0;
  Seconds seconds_repeated = 0;
  store::TimeSpent time;

  void add(const core::TrialRecord& trial) {
    preemptions += trial.preemptions;
    steps_repeated += trial.steps_repeated;
    seconds_repeated += trial.seconds_repeated;
  }

  void add(const core::AttemptRecord& attempt) {
    time.stepping += attempt.step_seconds;
    time.saving += attempt.save_seconds;
  }

  double save_share() const { return time.saving > 0 ? time.saving / (time.stepping + time.saving) : 0; }
};

}  // namespace ratchet::report

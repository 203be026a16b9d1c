#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace ratchet::schedulers {

/// A trial's training in stages: up to the first rung, from there to the second, and at last to its end.
struct Course {
  struct Stage {
    double cost = 0;     ///< for one trial, in iterations
    double entered = 0;  ///< by so many trials, which are paid for
  };

  std::vector<Stage> stages;
  std::size_t judged_from = 0;  ///< the first stage after which some trials are held back
  double least_finalists = 1;
  double budget = std::numeric_limits<double>::infinity();  ///< that is left
  double most_trials = std::numeric_limits<double>::infinity();

  /// How many trials are to enter each stage, those so far included. They thin out evenly, and use up the
  /// budget or the trials, one of which must be finite. A finalist is planned even if neither allows it.
  std::vector<double> quotas() const;
  /// Of the trials that are still to enter.
  double cost_of(const std::vector<double>& quotas) const;
};

}  // namespace ratchet::schedulers

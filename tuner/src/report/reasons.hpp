#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/reader.hpp"

namespace ratchet::report {

/// As an experiment file names it, such as "asha".
std::string_view scheduler_name(SchedulerType type);

/// ASHA's rungs up to an iteration. Other schedulers have none that follow from their options.
std::vector<std::int64_t> rungs_up_to(const SchedulerOptions& scheduler, std::int64_t last);

/// Says why trials are paused, stopped or waiting. A scheduler's decision comes with the rung, the trial's
/// rank there, and the rule.
class Reasons {
 public:
  /// The reader must outlive this object. `of` may be called while the reader visits the trials.
  explicit Reasons(store::Reader& reader);

  /// Empty if there is nothing to explain.
  std::string of(const core::TrialRecord& trial);

 private:
  /// A trial's first result with the objective, from a rung on.
  struct Arrival {
    TrialId trial{};
    double loss = 0;
    double at = 0;
  };

  const std::vector<Arrival>& arrivals_at(std::int64_t rung);
  std::string decision_on(const core::TrialRecord& trial);
  std::string rank_of(const core::TrialRecord& trial);

  store::Reader& reader_;
  std::string waiting_;
  std::map<TrialId, std::int64_t> judged_;  ///< the last decision on each trial that the scheduler compares
  std::map<std::int64_t, std::vector<Arrival>> arrivals_;
};

}  // namespace ratchet::report

#pragma once

#include <cstdint>
#include <map>
#include <optional>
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
  struct Rank {
    std::size_t place = 0;  ///< from 1
    std::size_t rivals = 0;
  };
  struct Ranks {
    Rank on_arrival;
    Rank now;
  };

  const std::map<TrialId, Ranks>& ranks_at(std::int64_t rung);
  std::string decision_on(const core::TrialRecord& trial);
  std::string rank_of(const core::TrialRecord& trial);

  store::Reader& reader_;
  std::string waiting_;
  std::optional<std::vector<store::Reader::Report>> reports_;  ///< read when they are first needed
  std::map<std::int64_t, std::map<TrialId, Ranks>> ranks_;
};

}  // namespace ratchet::report

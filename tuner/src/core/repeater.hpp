#pragma once

#include <ratchet/repeats.hpp>

#include "core/budget.hpp"
#include "core/placements.hpp"
#include "core/rules.hpp"
#include "core/trial_table.hpp"

namespace ratchet::core {

/// An experiment's `repeats`. It measures the budget in whole runs, and has `Repeats` choose. All that it
/// knows comes from the trials' records, so nothing more need be stored. Without repeats it does nothing.
class Repeater {
 public:
  /// `stops_trials` says whether the scheduler ever judges one.
  Repeater(const Rules& rules, bool stops_trials, const Journal& journal, const TrialTable& trials,
           const Placements& placements, const IterationBudget& budget);

  /// Call it when a trial is made or taken up, has ended, or is reopened.
  void follow(const TrialRecord& trial);

  /// The trial that the next one should repeat, if any.
  std::optional<TrialId> next(bool has_new_configs) const;
  std::vector<Evidence> ranking() const { return repeats_.ranking(); }

  /// The ended trials that have newly fallen outside `keep_trials`, which counts configs here. A config
  /// that may yet come to lead does so only when the experiment `has_finished`.
  std::vector<TrialId> take_outranked(bool has_finished);

 private:
  struct Cost {
    double iterations = 0;
    Seconds seconds = 0;
  };

  Repeats::Room room(bool has_new_configs) const;

  const Rules& rules_;
  const Journal& journal_;
  const TrialTable& trials_;
  const Placements& placements_;
  const IterationBudget& budget_;
  Repeats repeats_;
  std::map<TrialId, Cost> completed_;
  Cost total_;                 ///< of `completed_`
  std::set<TrialId> keeping_;  ///< the ended trials that are not outranked
  bool has_changed_ = false;
};

}  // namespace ratchet::core

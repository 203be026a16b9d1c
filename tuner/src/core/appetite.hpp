#pragma once

#include "core/budget.hpp"
#include "core/failures.hpp"
#include "core/placements.hpp"
#include "core/repeater.hpp"
#include "core/rules.hpp"
#include "core/scheduler_driver.hpp"
#include "core/searcher_driver.hpp"
#include "core/stagnation.hpp"
#include "core/trial_table.hpp"

namespace ratchet::core {

/// Works out how much more an experiment wants to run. It changes nothing.
class Appetite {
 public:
  Appetite(const Rules& rules, const TrialTable& trials, const Placements& placements,
           const IterationBudget& budget, const SchedulerDriver& scheduler, const SearcherDriver& searcher,
           const FailurePatterns& patterns, const Repeater& repeater, const Stagnation& stagnation,
           std::int64_t first_since_change);

  bool has_budget() const { return budget_.available(); }
  /// Its trials all fail in one way, so no new one should be made.
  bool is_hopeless() const { return patterns_.hopeless(); }
  std::int64_t samples_left() const;
  /// How many more configs the searcher can suggest at most.
  std::int64_t configs_left() const;
  /// In all; infinite if the space has no end.
  double most_configs() const;
  /// The trial that the next new one should repeat, if any.
  std::optional<TrialId> next_repeat() const;
  /// How many of `limit` more trials `max_concurrent` and the budget allow now.
  std::int64_t allowed(std::int64_t limit) const;
  /// How many more trials it could run now, given room.
  std::int64_t wanted() const;
  /// The paused trial that a scheduler would finish after all, if nothing else is left to place.
  std::optional<TrialId> late_leader() const;
  /// Whether nothing is left to place, now or later, unless a running trial changes that.
  bool is_drained() const;

 private:
  bool has_placed_all_planned() const;

  const Rules& rules_;
  const TrialTable& trials_;
  const Placements& placements_;
  const IterationBudget& budget_;
  const SchedulerDriver& scheduler_;
  const SearcherDriver& searcher_;
  const FailurePatterns& patterns_;
  const Repeater& repeater_;
  const Stagnation& stagnation_;
  std::int64_t most_configs_;
  std::int64_t first_since_change_;
};

}  // namespace ratchet::core

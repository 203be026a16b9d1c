#pragma once

#include "core/budget.hpp"
#include "core/checkpoint_table.hpp"
#include "core/placements.hpp"
#include "core/scheduler_driver.hpp"
#include "core/trial_table.hpp"

// What holds between any two calls of a `HeadCore`. Each function throws std::logic_error, which names the
// invariant that is broken. They walk all trials, so only simulations and tests call them.
namespace ratchet::core {

/// - A trial's stored state is that of its phase.
/// - Neither its last judgement, nor its inherited part, nor its newest checkpoint lies past its history.
/// - A paused trial has the verdict `pause`, and the scheduler holds it. A suspended one has no verdict.
/// - A checkpoint is in transit only for a placed trial.
/// - Its open attempt is its newest, and has no end. One that waits has no results.
/// - A closing attempt has returned its share of the budget.
void check_trial(const Trial& trial, const CheckpointTable& checkpoints, const SchedulerDriver& scheduler);

/// - A trial is among the placements exactly while it is placed.
/// - Its nodes are on different workers, and the pool knows each of those.
/// - A node's slot is on the node's worker.
void check_placement(const Trial& trial, const Placements& placements, const Pool& pool);

/// - The totals count each trial once, in its state.
/// - Only pending trials are ready.
/// - The budget has spent the trials' own iterations, and has reserved what their attempts hold.
void check_sums(const TrialTable& trials, const IterationBudget& budget);

/// - The pool has exactly the slots that attempts and kept environments hold, of which there are `held`.
void check_pool(const Pool& pool, std::size_t held);

}  // namespace ratchet::core

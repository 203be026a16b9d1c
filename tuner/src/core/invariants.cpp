#include "core/invariants.hpp"

#include <map>
#include <set>
#include <stdexcept>

#include "core/histories.hpp"

namespace ratchet::core {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(std::string("Broken invariant: ") + otherwise);
}

void require(const Trial& trial, bool holds, const char* otherwise) {
  if (holds) return;
  require(false,
          ("trial " + std::to_string(static_cast<std::int64_t>(trial.id())) + " " + otherwise).c_str());
}

void check_attempt(const Trial& trial) {
  const Attempt& attempt = trial.attempt();
  const AttemptRecord& record = attempt.record();
  require(trial, record.number + 1 == trial.record().attempts && !record.end, "has an old attempt open");
  require(trial,
          attempt.is_leaving() || std::holds_alternative<Attempt::Waiting>(attempt.phase()) == record.waiting,
          "has an attempt whose record and phase disagree");
  require(trial, !record.waiting || record.results == 0, "has results from an attempt that waits");
  require(trial, attempt.reserved() >= 0 && (attempt.ending() == nullptr || attempt.reserved() == 0),
          "holds a share of the budget that it cannot use");
}

}  // namespace

void check_trial(const Trial& trial, const CheckpointTable& checkpoints, const SchedulerDriver& scheduler) {
  const TrialRecord& record = trial.record();
  const CheckpointRecord* checkpoint = checkpoints.newest(trial.id());
  require(trial, record.state == trial.visible_state(), "has a state that is not that of its phase");
  require(trial, record.judged <= trial.iteration(), "was judged past its history");
  require(trial, record.inherited <= trial.iteration(), "inherited more than its history");
  require(trial, checkpoint == nullptr || checkpoint->name.iteration <= trial.iteration(),
          "has a checkpoint past its history");
  require(trial, trial.possible_failures() >= record.failures, "was forgiven a failure that it did not have");
  require(trial,
          !trial.is<Trial::Paused>() || (record.verdict == Verdict::pause && scheduler.holds(trial.id())),
          "is paused, but not by its scheduler");
  require(trial, !trial.is<Trial::Suspended>() || record.verdict == Verdict::none,
          "is suspended with a verdict");
  require(trial, trial.is<Trial::Placed>() || !checkpoints.arriving(trial.id()),
          "awaits a checkpoint from nobody");
  if (trial.is<Trial::Placed>()) check_attempt(trial);
}

void check_placement(const Trial& trial, const Placements& placements, const Pool& pool) {
  require(trial, trial.is<Trial::Placed>() == placements.trials().contains(trial.id()),
          "is placed by one account and not by the other");
  if (!trial.is<Trial::Placed>()) return;
  std::set<WorkerId> workers;
  for (const Attempt::Node& node : trial.attempt().nodes()) {
    require(trial, placements.trial_of(node.token) == trial.id(), "has a node that is not placed");
    require(trial,
            !node.worker || (pool.workers().contains(*node.worker) && workers.insert(*node.worker).second),
            "has a node on a worker that is gone, or that has another of its nodes");
    const std::optional<SlotId> slot = placements.slot_of(node.token);
    require(trial, !slot || (pool.has_slot(*slot) && pool.slot(*slot).worker == node.worker),
            "has a slot that is not on its worker");
  }
}

void check_sums(const TrialTable& trials, const IterationBudget& budget) {
  std::map<TrialState, std::int64_t> states;
  std::int64_t spent = 0;
  std::int64_t reserved = 0;
  for (const Trial& trial : trials) {
    ++states[trial.record().state];
    spent += own_iterations(trial.record());
    if (trial.is<Trial::Placed>() && budget.is_limited()) reserved += trial.attempt().reserved();
    require(trial, trial.is<Trial::Pending>() || !trials.ready().contains(trial.id()),
            "is ready, but not pending");
  }
  for (const auto& [state, count] : states)
    require(trials.totals().in_state(state) == count, "a trial was changed and not saved");
  require(budget.spent() == spent, "the budget has not spent what the histories hold");
  require(budget.reserved() == reserved, "the budget has not reserved what the leases hold");
}

void check_pool(const Pool& pool, std::size_t held) {
  require(pool.slot_count() == held, "the pool has a slot that nobody holds, or that two hold");
}

}  // namespace ratchet::core

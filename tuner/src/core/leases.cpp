#include "core/leases.hpp"

#include <algorithm>

#include "logic/stops.hpp"

namespace ratchet::core {

void Leases::plan_decision(Trial& trial) {
  trial.attempt().set_decision_at(scheduler_.next_decision(trial.id(), trial.record().judged));
}

void Leases::judge(Trial& trial) {
  const Attempt& attempt = trial.attempt();
  const Progress& progress = trial.progress();
  const Result& last = progress.last;
  if (attempt.record().results == 0 || !last.loss || last.iteration < attempt.decision_at() ||
      last.iteration <= trial.record().judged || trial.record().verdict != Verdict::none)
    return;

  // Nothing is left to replace a trial for once it has run to its end.
  const bool may_clone = scheduler_.pauses() && !logic::completes(stops_, last);
  trial.judge(events_.report({trial.id(), last.iteration, *last.loss, Score::of(progress.best_loss).loss},
                             may_clone));
  if (trial.record().verdict == Verdict::none) {
    plan_decision(trial);
  } else {
    nodes_.tell(attempt, msg::Finish{attempt.id()});
  }
  trials_.save(trial);
}

bool Leases::extend(Trial& trial) {
  Attempt& attempt = trial.attempt();
  const std::int64_t iteration = trial.iteration();
  if (iteration < attempt.record().lease || trial.record().verdict != Verdict::none || attempt.is_leaving())
    return false;
  if (iteration >= stops_.iteration) {
    // Its worker may still follow a later stop.
    if (attempt.is_inherited()) nodes_.tell(attempt, msg::Finish{attempt.id()});
    return false;
  }

  const std::int64_t until = std::min(stops_.iteration, std::max(attempt.decision_at(), iteration + 1));
  const std::int64_t granted = budget_.reserve(until - iteration, placements_.concurrency());
  if (granted == 0) {
    agenda_.add_for_budget(trial.id());
    return false;
  }
  attempt.set_lease(iteration + granted, granted);
  trials_.save_attempt(attempt.record());
  return true;
}

void Leases::honour(Trial& trial) {
  Attempt& attempt = trial.attempt();
  const std::int64_t lease = attempt.record().lease;
  attempt.set_lease(std::min(lease, stops_.iteration), budget_.honour(lease - trial.iteration()));
}

}  // namespace ratchet::core

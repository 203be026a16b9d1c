#include "core/leases.hpp"

#include <algorithm>

#include "logic/stops.hpp"

namespace ratchet::core {

void Leases::plan_decision(Trial& trial) {
  trial.attempt().set_decision_at(
      trial.is_judged() ? scheduler_.next_decision(trial.id(), trial.record().judged) : kNever);
}

void Leases::judge(Trial& trial) {
  const Attempt& attempt = trial.attempt();
  const Progress& progress = trial.progress();
  const Result& last = progress.last;
  if (attempt.record().results == 0 || !last.loss || last.iteration < attempt.decision_at() ||
      last.iteration <= trial.record().judged || trial.record().verdict != Verdict::none ||
      !trial.is_judged())
    return;

  // Nothing is left to replace a trial for once it has run to its end.
  const bool may_clone = scheduler_.pauses() && !logic::completes(rules_.plan.stops, progress);
  const auto [best_loss, best_criteria] = told_of(Score::best_of(progress), progress);
  trial.judge(events_.report(
      {trial.id(), last.iteration, *last.loss, best_loss, last.criteria, best_criteria}, may_clone));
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
  if (trial.record().verdict != Verdict::none || attempt.is_leaving()) return false;
  const Stops stops = rules_.stops_of(trial.record());
  // The worker of an inherited attempt may follow other stops.
  if (attempt.is_inherited() && attempt.record().results > 0 &&
      logic::completes(stops, trial.progress().last)) {
    nodes_.tell(attempt, msg::Finish{attempt.id()});
    return false;
  }
  if (iteration < attempt.record().lease) return false;
  if (iteration >= stops.iteration || logic::is_out_of_patience(stops, trial.progress())) {
    if (iteration < stops.iteration || attempt.is_inherited())
      nodes_.tell(attempt, msg::Finish{attempt.id()});
    return false;
  }

  std::int64_t next_look = attempt.decision_at();
  if (const std::int64_t gained_at = trial.progress().gained_at;
      stops.patience && *stops.patience < next_look - gained_at)
    next_look = gained_at + *stops.patience;
  const std::int64_t until = std::min(stops.iteration, std::max(next_look, iteration + 1));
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
  // The scheduler may be a new one, but the worker will not wait for its decisions before that.
  attempt.set_decision_at(std::max(attempt.decision_at(), lease));
  attempt.set_lease(std::min(lease, rules_.stops_of(trial.record()).iteration),
                    budget_.honour(lease - trial.iteration()));
}

}  // namespace ratchet::core

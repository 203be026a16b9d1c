#include "core/trial_table.hpp"

#include <utility>

namespace ratchet::core {

TrialTotals::Entry TrialTable::entry_of(const TrialRecord& record) const {
  return {record.state,
          standing_of(record, objective_),
          record.preemptions,
          record.steps_repeated,
          record.progress.iteration() > 0 || record.state == TrialState::completed,
          record.infeasible};
}

Trial& TrialTable::add(TrialRecord record) {
  if (!record.parent && !record.repeat_of) ++samples_;
  Trial& trial = trials_.emplace_back(std::move(record));
  totals_.add(trial.id(), counted_.emplace_back(entry_of(trial.record())));
  return trial;
}

void TrialTable::save(const Trial& trial) {
  TrialTotals::Entry& counted = counted_.at(static_cast<std::size_t>(trial.id()));
  totals_.remove(trial.id(), counted);
  counted = entry_of(trial.record());
  totals_.add(trial.id(), counted);
  journal_.writes().trials[trial.id()] = trial.record();
}

void TrialTable::save_attempt(const AttemptRecord& attempt) {
  journal_.writes().attempts[{attempt.trial, attempt.number}] = attempt;
}

void TrialTable::forget_attempt(const AttemptRecord& attempt) {
  journal_.writes().attempts[{attempt.trial, attempt.number}].reset();
}

// A leader that has not ended may yet prove infeasible, so the runner-up's best is saved too. Once that has
// happened to any trial, only ended trials set the bar.
Score TrialTable::score_to_beat() const {
  if (repeats_) return {};
  bool is_leader = true;
  for (const auto& [score, id] : totals_.ranking()) {
    if (at(id).is<Trial::Ended>() || (!std::exchange(is_leader, false) && totals_.late_rejections() == 0))
      return score;
  }
  return {};
}

void TrialTable::set_readiness(TrialId trial, Readiness readiness) {
  const auto file = [&](std::set<TrialId>& trials, Readiness of_them) {
    if (readiness == of_them) {
      trials.insert(trial);
    } else {
      trials.erase(trial);
    }
  };
  file(ready_, Readiness::ready);
  file(recovering_, Readiness::recovering);
}

}  // namespace ratchet::core

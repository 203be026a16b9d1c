#include "core/trial_table.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

TrialTotals::Entry TrialTable::entry_of(const TrialRecord& record) const {
  return {record.state, standing_of(record, objective_), record.preemptions, record.steps_repeated,
          record.progress.iteration() > 0 || record.state == TrialState::completed};
}

Trial& TrialTable::add(TrialRecord record) {
  if (record.is_sample()) ++samples_;
  Trial& trial = trials_.emplace_back(std::move(record));
  totals_.add(counted_.emplace_back(entry_of(trial.record())));
  raise_bar(counted_.back());
  return trial;
}

void TrialTable::save(const Trial& trial) {
  TrialTotals::Entry& counted = counted_.at(static_cast<std::size_t>(trial.id()));
  totals_.remove(counted);
  const TrialTotals::Entry old = std::exchange(counted, entry_of(trial.record()));
  totals_.add(counted);
  raise_bar(counted);
  const bool has_kept_its_place = has_ended(counted.state) && counted.score == old.score;
  if (has_ended(old.state) && old.score.eligible() && old.score == bar_ && !has_kept_its_place) {
    bar_ = {};
    for (const TrialTotals::Entry& entry : counted_) raise_bar(entry);
  }
  journal_.writes().trials[trial.id()] = trial.record();
}

std::vector<TrialId> TrialTable::ranking(std::int64_t limit) const {
  std::vector<TrialId> ids;
  for (std::int64_t id = 0; id < size(); ++id) {
    if (score_of(TrialId{id}).eligible()) ids.push_back(TrialId{id});
  }
  const auto end = ids.begin() + std::min(limit, std::ssize(ids));
  std::partial_sort(ids.begin(), end, ids.end(), [this](TrialId one, TrialId other) {
    return Ranked<TrialId>{score_of(one), one} < Ranked<TrialId>{score_of(other), other};
  });
  ids.erase(end, ids.end());
  return ids;
}

void TrialTable::save_attempt(const AttemptRecord& attempt) {
  journal_.writes().attempts[{attempt.trial, attempt.number}] = attempt;
}

void TrialTable::forget_attempt(const AttemptRecord& attempt) {
  journal_.writes().attempts[{attempt.trial, attempt.number}].reset();
}

void TrialTable::raise_bar(const TrialTotals::Entry& entry) {
  if (!repeats_ && has_ended(entry.state)) bar_.improve_to(entry.score);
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

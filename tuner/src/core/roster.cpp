#include "core/roster.hpp"

#include <utility>
#include <vector>

#include <fmt/format.h>

#include "logic/objective.hpp"

namespace ratchet::core {

Roster::Roster(Scope& scope, Stored& stored, bool retry_failed) : scope_(scope) {
  for (TrialRecord& record : stored.trials) add(std::move(record));
  // A clone is committed before its copy of the checkpoint is. The original must be pinned before any
  // pruning.
  for (const Trial& trial : trials_) {
    const TrialRecord& record = trial.record();
    if (!record.parent || record.attempts > 0 || has_ended(record.state) ||
        scope_.ledger.newest(record.id) != nullptr)
      continue;
    if (const CheckpointRecord* original = scope_.ledger.published(*record.parent, record.inherited))
      scope_.ledger.copy(original->name, record.id);
  }
  for (AttemptRecord& attempt : stored.attempts) {
    Trial& trial = at(attempt.trial);
    trial.recover(std::move(attempt));
  }
  for (Trial& trial : trials_) revive(trial, retry_failed);
  for (Trial& trial : trials_) {
    if (has_ended(trial.record().state)) {
      scope_.ledger.retire(trial.id(), scope_.rules.score(trial.record().progress));
    } else {
      review(trial);
    }
  }
}

void Roster::revive(Trial& trial, bool retry_failed) {
  const TrialRecord& record = trial.record();
  if (record.state == TrialState::paused) {
    if (record.verdict == Verdict::none || !scope_.rules.settings.scheduler.pauses()) trial.resume();
  } else if (record.state == TrialState::cancelled) {
    trial.resume();
  } else if (record.state == TrialState::failed) {
    if (retry_failed) trial.reopen();
  } else if (record.state == TrialState::completed &&
             !(scope_.rules.plan.program.script && record.verdict == Verdict::stop)) {
    // `stop` may have grown, perhaps under a head that died before it could act on that.
    if (scope_.ledger.newest(record.id) != nullptr &&
        !logic::completes(scope_.rules.plan.stops, record.progress.last))
      trial.reopen();
  }
}

Trial* Roster::find(AttemptId attempt) {
  const std::optional<TrialId> trial = scope_.placements.trial_of(attempt);
  return trial ? &at(*trial) : nullptr;
}

Trial& Roster::add(TrialRecord record) {
  if (!record.parent) ++samples_;
  return trials_.emplace_back(scope_, std::move(record));
}

void Roster::add(const Config& config) {
  const TrialId id{size()};
  Trial& trial = add(TrialRecord{.id = id, .config = config.to_json(), .seed = scope_.rules.seed_of(id)});
  trial.write();
  review(trial);
}

void Roster::add_clone(TrialId replaced, const Decision& decision) {
  const TrialId id{size()};
  const std::int64_t parent_iteration = at(decision.parent).record().progress.iteration();
  TrialRecord record{.id = id,
                     .config = decision.config.to_json(),
                     .seed = scope_.rules.seed_of(id),
                     .parent = decision.parent};
  if (const CheckpointRecord* original = scope_.ledger.published(decision.parent, parent_iteration)) {
    record.progress = original->progress;
    record.judged = record.inherited = record.progress.iteration();
    const std::int64_t order = scope_.journal.number_results(record.inherited);
    scope_.journal.writes().history.emplace_back(Inherit{id, decision.parent, record.inherited, order});
    scope_.ledger.copy(original->name, id);
    if (scope_.rules.plan.program.script)
      (scope_.losses[id] = scope_.losses[decision.parent]).drop_after(record.inherited);
  }
  Trial& trial = add(std::move(record));
  trial.write();
  scope_.strategy.cloned(trial.record(), replaced);
  scope_.journal.note(Note::Kind::trial,
                      fmt::format("trial {} replaces trial {}, as a clone of trial {} at iteration {}",
                                  static_cast<std::int64_t>(id), static_cast<std::int64_t>(replaced),
                                  static_cast<std::int64_t>(decision.parent), trial.record().inherited),
                      id);
  review(trial);
}

void Roster::review(Trial& trial) {
  trial.settle();
  const auto file = [&](std::set<TrialId>& set, bool member) {
    if (member) {
      set.insert(trial.id());
    } else {
      set.erase(trial.id());
    }
  };
  file(ready_, trial.ready());
  file(recovering_, trial.recovering());
}

void Roster::review_first_of(std::set<TrialId>& waiting) {
  review(at(waiting.extract(waiting.begin()).value()));
}

void Roster::cancel_pending() {
  ready_.clear();
  for (Trial& trial : trials_) trial.cancel();
}

void Roster::suspend_pending() {
  for (const TrialId id : std::exchange(ready_, {})) at(id).suspend();
}

}  // namespace ratchet::core

#include "core/trial.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <ratchet/metrics.hpp>

#include "logic/objective.hpp"

namespace ratchet::core {

Trial::Trial(Scope& scope, TrialRecord record)
    : scope_(scope), record_(std::move(record)), tallied_(tally_entry()) {
  scope_.tally.add(id(), tallied_);
  scope_.budget.spend(record_.progress.iteration() - record_.inherited);
  scope_.best_loss = std::min(scope_.best_loss, record_.progress.best_loss.value_or(kForever));
  if (record_.progress.last_loss || record_.state == TrialState::completed) scope_.failures.on_success();
}

Tally::Entry Trial::tally_entry() const {
  return {record_.state, scope_.rules.score(record_.progress), record_.preemptions, record_.steps_repeated,
          record_.progress.iteration() > 0 || record_.state == TrialState::completed};
}

void Trial::write() {
  scope_.tally.remove(id(), tallied_);
  tallied_ = tally_entry();
  scope_.tally.add(id(), tallied_);
  scope_.journal.writes().trials[id()] = record_;
}

void Trial::note(Note::Kind kind, const std::string& text, const std::string& worker) {
  scope_.journal.note(kind, fmt::format("trial {} {}", number(), text), id(), worker);
}

bool Trial::out_of_retries() const {
  return record_.failures + open_cases_ > scope_.rules.settings.max_failures;
}

bool Trial::decided_at(const Progress& progress) const {
  return (record_.verdict != Verdict::none && progress.iteration() >= record_.judged) ||
         logic::completes(scope_.rules.plan.stops, progress.last);
}

bool Trial::ready() const {
  if (record_.state != TrialState::pending || attempt_ || out_of_retries() || !scope_.ledger.restorable(id()))
    return false;
  const CheckpointRecord* checkpoint = scope_.ledger.newest(id());
  return checkpoint == nullptr || !decided_at(checkpoint->progress);
}

bool Trial::recovering() const {
  if (attempt_) return attempt_->closing && attempt_->closing->how != msg::Ended::How::finished;
  return record_.state == TrialState::pending && !out_of_retries() && !scope_.ledger.restorable(id());
}

void Trial::settle() {
  if (attempt_ && attempt_->ultimatum && scope_.head.clock.now >= attempt_->forced_at &&
      (!attempt_->closing || awaits_followers()))
    force(*attempt_->ultimatum);
  if (attempt_ && attempt_->closing) {
    close_attempt();
  } else if (attempt_ && attempt_->worker) {
    judge();
    if (extend_lease()) tell(msg::Lease{attempt_->record.id, attempt_->record.lease});
  }
  if (attempt_ || record_.state != TrialState::pending) return;

  if (record_.failures > scope_.rules.settings.max_failures)
    return fail(record_.error.empty() ? "it has failed more often than max_failures allows" : record_.error,
                Ending::failed);
  // An attempt can be lost after its final checkpoint has arrived. Another step would overshoot.
  const CheckpointRecord* checkpoint = scope_.ledger.newest(id());
  if (checkpoint != nullptr && decided_at(checkpoint->progress) && scope_.ledger.settle(id())) {
    roll_back();
    conclude();
  }
}

void Trial::roll_back() {
  const CheckpointRecord* checkpoint = scope_.ledger.newest(id());
  roll_back_to(checkpoint != nullptr ? checkpoint->progress : Progress{});
}

void Trial::roll_back_to(Progress target) {
  const std::int64_t iteration = target.iteration();
  const Progress& progress = record_.progress;
  if (iteration == progress.iteration()) return;

  const std::int64_t inherited = std::min(record_.inherited, iteration);
  scope_.budget.spend((iteration - inherited) - (progress.iteration() - record_.inherited));
  record_.inherited = inherited;
  record_.steps_repeated += progress.iteration() - iteration;
  record_.seconds_repeated += progress.last.total_seconds - target.last.total_seconds;
  record_.progress = std::move(target);
  if (record_.judged > iteration) {  // the scheduler will repeat its decision when the trial gets there again
    record_.judged = iteration;
    record_.verdict = Verdict::none;
  }
  scope_.journal.writes().history.emplace_back(Truncate{id(), iteration});
  scope_.strategy.rollback(id(), iteration);
  if (is_script()) scope_.losses[id()].drop_after(iteration);
}

void Trial::conclude(bool exited) {
  const Progress& progress = record_.progress;
  if (exited || logic::completes(scope_.rules.plan.stops, progress.last)) {
    if (scope_.rules.plan.metric.empty() || progress.last_loss) {
      if (exited) record_.verdict = Verdict::stop;  // so that a larger `stop` does not run it again
      return end(TrialState::completed, Ending::completed);
    }
    const std::string error =
        fmt::format("it never reported `{}`; it reported {}", scope_.rules.plan.metric, reported_names());
    scope_.failures.on_failure(id(), error, false);
    show_failure("failed", error, "");
    return fail(error, Ending::failed);
  }
  if (record_.verdict == Verdict::stop) return end(TrialState::early_stopped, Ending::early_stopped);
  if (record_.verdict == Verdict::pause) {
    record_.state = TrialState::paused;
    scope_.strategy.pause(id());
    note(Note::Kind::trial, fmt::format("paused at iteration {}", progress.iteration()));
  }
  write();
}

void Trial::end(TrialState state, Ending ending) {
  record_.state = state;
  const double score = scope_.rules.score(record_.progress);
  if (state != TrialState::failed) {
    record_.error.clear();
    scope_.failures.on_success();
    std::string text =
        fmt::format("{} at iteration {}", state == TrialState::completed ? "completed" : "stopped early",
                    record_.progress.iteration());
    if (score < kForever)
      text += fmt::format(", {} {:.6g}", scope_.rules.plan.metric, scope_.rules.value(score));
    // Nobody is told of an ending that a power loss could still take back.
    scope_.head.gate.eventually([this, text] { note(Note::Kind::trial, text); });
  }
  write();
  scope_.strategy.end({id(), ending, record_.progress.iteration(), score});
  scope_.ledger.retire(id(), score);
}

void Trial::fail(std::string error, Ending ending) {
  record_.error = std::move(error);
  end(TrialState::failed, ending);
}

void Trial::show_failure(const std::string& what, const std::string& cause, const std::string& worker) {
  if (const std::optional<TrialId> first = scope_.failures.shown_before(id(), cause)) {
    const std::string like =
        *first == id() ? "before" : fmt::format("trial {}", static_cast<std::int64_t>(*first));
    note(Note::Kind::trial, fmt::format("{}, in the same way as {}", what, like), worker);
  } else {
    note(Note::Kind::failure, fmt::format("{}: {}", what, cause), worker);
  }
}

std::string Trial::reported_names() const {
  constexpr int kMostNames = 20;
  if (record_.progress.last.metrics.empty()) return "nothing";
  std::string names;
  int count = 0;
  for (const Metrics::Entry& entry : Metrics::from_json(record_.progress.last.metrics)) {
    if (++count > kMostNames) return names + " and more";
    names += fmt::format("{}`{}`", names.empty() ? "" : ", ", entry.name);
  }
  return names.empty() ? "nothing" : names;
}

void Trial::cancel() {
  if (record_.state != TrialState::pending) return;
  record_.state = TrialState::cancelled;
  write();
}

void Trial::resume() {
  if (record_.state == TrialState::cancelled) {
    record_.state = TrialState::pending;
    return write();
  }
  if (record_.state != TrialState::paused) return;
  if (record_.verdict == Verdict::pause) {
    record_.verdict = Verdict::none;
    scope_.strategy.resume(id());
  }
  record_.state = TrialState::pending;
  write();
}

void Trial::suspend() {
  // With a verdict it stays pending, since `paused` would then mean that the scheduler has been told.
  if (record_.state != TrialState::pending || record_.verdict != Verdict::none) return;
  record_.state = TrialState::paused;
  write();
}

void Trial::reopen() {
  record_.state = TrialState::pending;
  record_.failures = record_.strikes = 0;
  record_.error.clear();
  scope_.ledger.reopen(id());
  // One that ran to its end without the objective would only fail again there.
  if (!record_.progress.last_loss && !scope_.rules.plan.metric.empty() &&
      (is_script() || decided_at(record_.progress))) {
    while (const CheckpointRecord* checkpoint = scope_.ledger.newest(id()))
      scope_.ledger.drop(CheckpointName(checkpoint->name));
  }
  scope_.strategy.rollback(id(), record_.progress.iteration());
  write();
}

void Trial::confirm(AttemptRecord attempt) {
  --open_cases_;
  ++record_.failures;
  const std::int64_t tries = scope_.rules.settings.max_failures + 1;
  show_failure(record_.failures < tries ? fmt::format("failed on try {} of {}", record_.failures, tries)
                                        : "failed for good",
               attempt.cause, attempt.worker);
  if (record_.failures >= tries && !has_ended(record_.state)) record_.error = attempt.cause;
  attempt.unconfirmed = false;
  scope_.journal.writes().attempts[{id(), attempt.number}] = attempt;
  write();
}

void Trial::forgive(AttemptRecord attempt, AttemptEnd end) {
  --open_cases_;
  if (end != AttemptEnd::head_lost) ++record_.preemptions;
  attempt.end = end;
  attempt.unconfirmed = false;
  scope_.journal.writes().attempts[{id(), attempt.number}] = attempt;
  write();
}

}  // namespace ratchet::core

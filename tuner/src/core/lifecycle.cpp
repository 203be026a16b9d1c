#include "core/lifecycle.hpp"

#include <fmt/format.h>

#include "core/outcomes.hpp"
#include "experiment/words.hpp"
#include "logic/stops.hpp"

namespace ratchet::core {

using Readiness = TrialTable::Readiness;

std::string reported_names(const Result& result) {
  constexpr int kMostNames = 20;
  if (result.metrics.empty()) return "nothing";
  std::string names;
  int count = 0;
  for (const Metrics::Entry& entry : Metrics::from_json(result.metrics)) {
    if (++count > kMostNames) return names + " and more";
    names += fmt::format("{}`{}`", names.empty() ? "" : ", ", entry.name);
  }
  return names.empty() ? "nothing" : names;
}

Trial& Lifecycle::create(const Config& config) {
  const TrialId id{trials_.size()};
  Trial& trial = trials_.add({.id = id, .config = config.to_json(), .seed = rules_.seed_of(id)});
  trials_.save(trial);
  repeater_.follow(trial.record());
  return trial;
}

Trial& Lifecycle::create_repeat(TrialId of) {
  const TrialId first = trials_.at(of).record().repeat_of.value_or(of);
  const TrialId id{trials_.size()};
  Trial& trial = trials_.add({.id = id,
                              .config = rules_.config_of(trials_.at(first).record()),
                              .seed = rules_.seed_of(id),
                              .repeat_of = first});
  trials_.save(trial);
  repeater_.follow(trial.record());
  events_.repeat(trial.record());
  return trial;
}

Trial& Lifecycle::create_added(std::string config) {
  const TrialId id{trials_.size()};
  Trial& trial =
      trials_.add({.id = id, .config = std::move(config), .seed = rules_.seed_of(id), .added = true});
  trials_.save(trial);
  repeater_.follow(trial.record());
  events_.adopt(trial.record());
  return trial;
}

Trial& Lifecycle::create_clone(SchedulerDriver::CloneOrder order) {
  const TrialId id{trials_.size()};
  TrialRecord record{.id = id,
                     .config = std::move(order.config),
                     .seed = rules_.seed_of(id),
                     .parent = order.parent,
                     .revision = trials_.at(order.parent).record().revision};
  histories_.inherit(record, trials_.at(order.parent));
  Trial& trial = trials_.add(std::move(record));
  trials_.save(trial);
  events_.clone(trial.record(), order.replaced);
  journal_.note_on(id, Note::Kind::trial,
                   fmt::format("replaces trial {}, as a clone of trial {} at iteration {}",
                               static_cast<std::int64_t>(order.replaced),
                               static_cast<std::int64_t>(order.parent), trial.record().inherited));
  return trial;
}

void Lifecycle::take_up(TrialRecord record) {
  histories_.take_up(record);
  if (record.progress.last_loss || record.state == TrialState::completed) patterns_.on_success();
  // A clone is committed before its copy of the checkpoint is, so the copy may have to be made again.
  if (record.parent && record.attempts == 0 &&
      (!has_ended(record.state) || record.state == TrialState::cancelled) &&
      checkpoints_.newest(record.id) == nullptr) {
    if (const CheckpointRecord* original = checkpoints_.published(*record.parent, record.inherited))
      checkpoints_.copy(original->name, record.id);
  }
  repeater_.follow(trials_.add(std::move(record)).record());
}

void Lifecycle::revive(Trial& trial) {
  if (trial.is_held()) return;
  if (trial.is<Trial::Suspended>() || trial.is<Trial::Cancelled>() ||
      (trial.is<Trial::Paused>() && !scheduler_.holds(trial.id())))
    return resume(trial);
  const TrialRecord& record = trial.record();
  const bool has_exited = rules_.is_script() && record.verdict == Verdict::stop;
  // `stop` may have grown, perhaps under a head that died before it could act on that.
  if (record.state != TrialState::completed || has_exited || record.outdated || record.forgotten ||
      checkpoints_.newest(trial.id()) == nullptr || logic::completes(rules_.plan.stops, record.progress))
    return;
  if (record.extended_to > 0) trial.extend_to(0);
  reopen(trial);
}

bool Lifecycle::is_out_of_retries(const Trial& trial) const {
  return trial.possible_failures() > rules_.settings.max_failures;
}

bool Lifecycle::needs_no_attempt(const Trial& trial) const {
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id());
  return checkpoint != nullptr && !msg::holds_outputs(checkpoint->memo) &&
         is_decided_at(trial, checkpoint->progress);
}

bool Lifecycle::is_decided_at(const Trial& trial, const Progress& progress) const {
  return (trial.record().verdict != Verdict::none && progress.iteration() >= trial.record().judged) ||
         logic::completes(rules_.stops_of(trial.record()), progress);
}

Readiness Lifecycle::readiness_of(const Trial& trial) const {
  if (trial.is<Trial::Placed>()) {
    const AttemptEnding* ending = trial.attempt().ending();
    return ending != nullptr && !ending->is_finish() ? Readiness::recovering : Readiness::none;
  }
  if (!trial.is<Trial::Pending>() || is_out_of_retries(trial) || trial.record().wish != Wish::none)
    return Readiness::none;
  if (!checkpoints_.restorable(trial.id())) return Readiness::recovering;
  return needs_no_attempt(trial) ? Readiness::none : Readiness::ready;
}

void Lifecycle::settle(Trial& trial) {
  const TrialRecord& record = trial.record();
  if (record.outdated) {
    trial.stop_early();
    return record_end(trial, Ending::early_stopped);
  }
  if (record.failures > rules_.settings.max_failures) {
    trial.fail(record.error.empty() ? "it has failed more often than max_failures allows" : record.error);
    return record_end(trial, Ending::failed);
  }
  // An attempt can be lost after its final checkpoint has arrived. Another step would overshoot.
  const bool is_decided = needs_no_attempt(trial);
  if ((!is_decided && record.wish == Wish::none) || !checkpoints_.settle(trial.id())) return;
  if (is_decided) {
    histories_.roll_back(trial);
    conclude(trial, false);
  }
  if (trial.is<Trial::Pending>() && record.wish != Wish::none) grant_wish(trial);
}

// To the searcher and the scheduler, a trial that a user has paused is cancelled, so that no other waits for
// it.
void Lifecycle::grant_wish(Trial& trial) {
  if (trial.record().wish == Wish::stop) {
    trial.stop_early();
    return record_end(trial, Ending::early_stopped);
  }
  trial.suspend();
  events_.end(outcome_of(trial.record(), Ending::cancelled, rules_.plan.objective));
  note_pause(trial);
  trials_.save(trial);
}

void Lifecycle::conclude(Trial& trial, bool exited) {
  const Progress& progress = trial.progress();
  const std::string& metric = rules_.plan.objective.metric;
  const bool is_over = exited || logic::completes(rules_.stops_of(trial.record()), progress);
  // A trial that was extended, but not as far as the others run, has not run to its end.
  const bool falls_short =
      is_over && !exited && trial.record().extended_to > 0 && !logic::completes(rules_.plan.stops, progress);
  if (is_over && !falls_short) {
    if (metric.empty() || progress.last_loss) {
      trial.complete(exited);
      return record_end(trial, Ending::completed);
    }
    return fail(trial, Ending::failed, "failed",
                fmt::format("it never reported `{}`; it reported {}", metric, reported_names(progress.last)),
                "");
  }
  if (trial.record().verdict == Verdict::stop || falls_short) {
    trial.stop_early();
    return record_end(trial, Ending::early_stopped);
  }
  if (trial.record().verdict == Verdict::pause && trial.record().wish == Wish::none) {
    trial.pause();
    events_.pause(outcome_of(trial.record(), Ending::early_stopped, rules_.plan.objective));
    note_pause(trial);
    if (!scheduler_.holds(trial.id())) return resume(trial);
  }
  trials_.save(trial);
}

void Lifecycle::note_pause(const Trial& trial) {
  journal_.note_on(trial.id(), Note::Kind::trial, fmt::format("paused at iteration {}", trial.iteration()));
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id());
  const std::int64_t saved = checkpoint != nullptr ? checkpoint->name.iteration : 0;
  if (saved == trial.iteration() || !journal_.first_time(Journal::Warning::unsaved_pause)) return;
  journal_.note_on(
      trial.id(), Note::Kind::warning,
      fmt::format("did not save iteration {}, so it and any clone of it will repeat their training from "
                  "iteration {}; have it save at each iteration at which the scheduler pauses",
                  trial.iteration(), saved));
}

void Lifecycle::note_missing_metric(const Trial& trial) {
  const Result& last = trial.progress().last;
  if (!last.loss) return;
  for (const std::string& name : rules_.plan.objective.metrics()) {
    if (Metrics::from_json(last.metrics).contains(name) || experiment::is_added_metric(name) ||
        !journal_.first_time(Journal::Warning::missing_metric))
      continue;
    journal_.note_on(
        trial.id(), Note::Kind::warning,
        fmt::format("ended with a result that has {}, but not `{}`; only a result with every objective and "
                    "every metric of `require` can be best",
                    reported_names(last), name));
  }
}

// A trial whose outputs were not uploaded has trained well, so the searcher is told that it completed.
void Lifecycle::fail(Trial& trial, Ending ending, const char* what, const std::string& cause,
                     const std::string& worker) {
  if (ending != Ending::completed) patterns_.on_failure(trial.id(), cause, ending == Ending::infeasible);
  show_failure(trial.id(), what, cause, worker);
  trial.fail(cause, ending == Ending::infeasible);
  record_end(trial, ending);
}

void Lifecycle::record_end(Trial& trial, Ending ending) {
  const Objective& objective = rules_.plan.objective;
  const Score score = objective.score_of(trial.progress());
  if (const TrialState state = trial.record().state; state != TrialState::failed) {
    patterns_.on_success();
    std::string text =
        fmt::format("{} at iteration {}", state == TrialState::completed ? "completed" : "stopped early",
                    trial.iteration());
    if (const std::optional<double> value = objective.value_of(score))
      text += fmt::format(", {} {:.6g}", objective.metric, *value);
    if (const double violation = trial.progress().best_criteria.violation();
        violation > 0 && violation < kForever)
      text += ", outside the limits";
    if (logic::is_out_of_patience(rules_.stops_of(trial.record()), trial.progress()))
      text += fmt::format("; its last gain was at iteration {}", trial.progress().gained_at);
    if (const auto& first = trial.record().repeat_of)
      text += fmt::format("; it repeats trial {}", static_cast<std::int64_t>(*first));
    if (has_diverged(trial.progress())) text += "; it has diverged";
    if (state == TrialState::completed && objective.has_criteria()) note_missing_metric(trial);
    journal_.note_once_durable(trial.id(), std::move(text));
  }
  trials_.save(trial);
  events_.end(outcome_of(trial.record(), ending, objective));
  repeater_.follow(trial.record());
  retire(trial);
}

// A forgotten trial is not ranked, and loses nothing, so that it can be taken back.
void Lifecycle::retire(const Trial& trial) {
  if (!trial.record().forgotten)
    checkpoints_.retire(trial.id(), standing_of(trial.record(), rules_.plan.objective));
}

void Lifecycle::show_failure(TrialId trial, const std::string& what, const std::string& cause,
                             const std::string& worker) {
  const std::optional<TrialId> first = patterns_.shown_before(trial, cause);
  if (!first) return journal_.note_on(trial, Note::Kind::failure, fmt::format("{}: {}", what, cause), worker);
  const std::string like =
      *first == trial ? "before" : fmt::format("trial {}", static_cast<std::int64_t>(*first));
  journal_.note_on(trial, Note::Kind::trial, fmt::format("{}, in the same way as {}", what, like), worker);
}

void Lifecycle::replace(const Replacement& replacement) {
  Trial& trial = trials_.at(replacement.trial);
  trial.replace();
  events_.replace(replacement);
  record_end(trial, Ending::early_stopped);
}

void Lifecycle::resume(Trial& trial) {
  if (trial.is<Trial::Pending>() || trial.is<Trial::Placed>() || trial.is<Trial::Ended>()) return;
  if (trial.is<Trial::Paused>()) events_.resume(trial.id());
  if (trial.is_held()) events_.rollback(trial.id(), trial.iteration());
  trial.resume();
  trials_.save(trial);
}

void Lifecycle::reopen(Trial& trial) {
  trial.reopen();
  checkpoints_.reopen(trial.id());
  repeater_.follow(trial.record());
  // One that ran to its end without the objective would only fail again there, so it starts afresh.
  if (!trial.progress().last_loss && !rules_.plan.objective.metric.empty() &&
      (rules_.is_script() || is_decided_at(trial, trial.progress()))) {
    while (const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id()))
      checkpoints_.drop(CheckpointName(checkpoint->name));
  }
  events_.rollback(trial.id(), trial.iteration());
  trials_.save(trial);
}

// A trial that has a verdict stays pending: stored as paused, it would seem that the scheduler had been told.
void Lifecycle::suspend_all() {
  for (const TrialId id : std::set(trials_.ready())) {
    Trial& trial = trials_.at(id);
    if (trial.record().verdict != Verdict::none) continue;
    trial.suspend();
    trials_.save(trial);
    trials_.set_readiness(id, Readiness::none);
  }
}

void Lifecycle::cancel_all() {
  for (Trial& trial : trials_) {
    if (trial.is<Trial::Suspended>() && !trial.is_held()) trial.resume();
    if (!trial.is<Trial::Pending>()) continue;
    trial.cancel();
    trials_.save(trial);
    trials_.set_readiness(trial.id(), Readiness::none);
  }
}

void Lifecycle::confirm_failure(Trial& trial, AttemptRecord attempt) {
  const std::int64_t retries = rules_.settings.max_failures;
  trial.confirm_failure(attempt.cause, retries);
  const std::int64_t failures = trial.record().failures;
  show_failure(
      trial.id(),
      failures <= retries ? fmt::format("failed on try {} of {}", failures, retries + 1) : "failed for good",
      attempt.cause, attempt.worker);
  attempt.unconfirmed = false;
  trials_.save_attempt(attempt);
  trials_.save(trial);
}

void Lifecycle::take_back_failure(Trial& trial) {
  patterns_.on_forgiven(trial.id());
  if (trial.record().state == TrialState::failed) return reopen(trial);
  trial.take_back_failure();
  trials_.save(trial);
}

void Lifecycle::forgive_failure(Trial& trial, AttemptRecord attempt, EndReason reason) {
  patterns_.on_forgiven(trial.id());
  trial.forgive_failure();
  if (reason != EndReason::head_lost) trial.count_preemption();
  attempt.end = reason;
  attempt.unconfirmed = false;
  trials_.save_attempt(attempt);
  trials_.save(trial);
}

}  // namespace ratchet::core

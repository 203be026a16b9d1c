#include "core/attempt_closer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "logic/stops.hpp"

namespace ratchet::core {
namespace {

using Effect = AttemptOutcome::Effect;

/// A trial that has been on this many workers as they vanished is probably what brings them down.
constexpr std::int64_t kMostStrikes = 20;

}  // namespace

// The slots go back to the pool as early as they can, since the last checkpoint may take long to sync.
bool AttemptCloser::is_over(Trial& trial, const AttemptEnding& ending) {
  Attempt& attempt = trial.attempt();
  if (checkpoints_.arriving(trial.id()) || attempt.awaits_further_nodes()) return false;
  for (std::size_t rank = 1; rank < attempt.nodes().size(); ++rank) nodes_.dismiss(attempt.node(rank));
  if (nodes_.may_vacate_early()) nodes_.vacate(attempt.node(0));
  // An orderly ending is committed together with the final checkpoint.
  return !ending.is_orderly() || checkpoints_.settle(trial.id());
}

Circumstances AttemptCloser::circumstances_of(const Trial& trial) const {
  const Attempt& attempt = trial.attempt();
  const std::optional<WorkerId> worker = attempt.worker();
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id());
  const auto is_unsound = [&](const Attempt::Node& node) {
    return node.worker && (pool_.worker(*node.worker).availability == msg::Availability::leaving ||
                           pool_.worker(*node.worker).health == Health::set_aside);
  };
  return {.begun = !attempt.record().waiting,
          .hand_back = attempt.hand_back_reason(),
          .verdict = trial.record().verdict,
          .met_stop = logic::completes(rules_.stops_of(trial.record()), trial.progress()),
          .is_script = rules_.is_script(),
          .restoring = attempt.nodes().front().restoring.has_value(),
          .saved = checkpoint != nullptr && checkpoint->attempt == attempt.id(),
          .has_worker = worker.has_value(),
          .worker_closed = worker && !pool_.takes_trials(*worker),
          .node_has_notice = std::ranges::any_of(attempt.nodes(), is_unsound),
          .worker_is_proven = worker && health_.is_proven(*worker),
          .rejects_timeouts = rules_.settings.on_timeout == Experiment::OnTimeout::reject,
          .strikes = trial.record().strikes};
}

void AttemptCloser::close(Trial& trial, const AttemptEnding& ending) {
  if (!is_over(trial, ending)) return;
  const AttemptOutcome outcome = outcome_of(ending, circumstances_of(trial));
  const Attempt attempt = trial.attempt();
  const std::optional<SlotId> slot_id = placements_.slot_of(attempt.id());
  Pool::Slot slot = slot_id ? pool_.slot(*slot_id) : Pool::Slot{};

  // It is dropped while it is still pinned, or an older one could be pruned in its favour.
  if (const auto& restored = attempt.nodes().front().restoring;
      restored && ending.kind == AttemptEnding::Kind::damaged)
    agenda_.add(checkpoints_.drop(*restored));
  nodes_.close(trial.attempt());
  drop_spent_checkpoint(trial, attempt, outcome);
  AttemptRecord record = trial.end_attempt(outcome);
  record.ended_at = clock_.unix_time;
  record.cause = attempt.ending()->cause;
  carry_out(outcome, trial, attempt, record);
  if (trial.record().state == TrialState::failed) judge_final_failure(trial, attempt, record);
  outcome.effect == Effect::uncounted ? trials_.forget_attempt(record) : trials_.save_attempt(record);
  trials_.save(trial);

  const bool runs_no_more = trial.is<Trial::Ended>() || lifecycle_.is_out_of_retries(trial);
  if (attempt.worker() && runs_no_more && outcome.may_keep_environment && slot_id &&
      !pool_.has_slot(*slot_id))
    return keep_environment(record, *slot_id, std::move(slot));
  nodes_.tell(attempt, msg::Drop{attempt.id(), !trial.is<Trial::Ended>()});
}

// Outputs that have been uploaded are of no more use. And a last save says nothing of the upload that came
// before it, so if its worker is lost before it has said how that went, the trial ends once more.
void AttemptCloser::drop_spent_checkpoint(const Trial& trial, const Attempt& attempt,
                                          const AttemptOutcome& outcome) {
  const CheckpointRecord* newest = checkpoints_.newest(trial.id());
  if (!rules_.plan.delivers || newest == nullptr) return;
  const bool is_in_doubt = attempt.ending()->is_loss() && newest->attempt == attempt.id() &&
                           trial.record().verdict != Verdict::pause && lifecycle_.needs_no_attempt(trial);
  if (is_in_doubt || (outcome.effect == Effect::concluded && msg::holds_outputs(newest->memo)))
    agenda_.add(checkpoints_.drop(CheckpointName(newest->name)));
}

void AttemptCloser::carry_out(const AttemptOutcome& outcome, Trial& trial, const Attempt& attempt,
                              AttemptRecord& record) {
  switch (outcome.effect) {
    case Effect::uncounted:
    case Effect::set_back:
      return;
    case Effect::concluded:
      return conclude(trial, attempt, record);
    case Effect::worker_unable:
      if (const auto worker = attempt.worker()) health_.on_failure(*worker, record);
      return journal_.note_on(trial.id(), Note::Kind::warning,
                              fmt::format("could not run on {}, which does not count as its failure: {}",
                                          record.worker, record.cause),
                              record.worker);
    case Effect::undelivered:
      return lifecycle_.fail(
          trial, Ending::completed, "failed",
          fmt::format("{}; the outputs are kept in the last checkpoint, under trials/{}/checkpoints in the "
                      "experiment's folder, and --retry-failed uploads them without running it again",
                      record.cause, static_cast<std::int64_t>(trial.id())),
          record.worker);
    case Effect::preempted:
      return count_preemption(trial, record);
    case Effect::checkpoint_damaged:
      return journal_.note_on(trial.id(), Note::Kind::warning,
                              fmt::format("has a damaged checkpoint at iteration {}, which is dropped: {}",
                                          record.from_iteration, record.cause));
    case Effect::rejected:
      trial.count_failure();
      return lifecycle_.fail(trial, Ending::infeasible, "is infeasible", record.cause, record.worker);
    case Effect::suspected:
      record.unconfirmed = true;
      trial.suspect_failure();
      if (const auto workers = attempt.workers(); workers.size() == 1)
        health_.on_failure(workers.front(), record);
      lifecycle_.note_suspected_failure(trial, record.cause);
      return failures_.open(attempt.workers(), clock_.now, record);
  }
}

void AttemptCloser::conclude(Trial& trial, const Attempt& attempt, const AttemptRecord& record) {
  if (!record.cause.empty())
    journal_.note_on(trial.id(), Note::Kind::warning, "is paused, but " + record.cause, record.worker);
  lifecycle_.conclude(trial, attempt.ending()->kind == AttemptEnding::Kind::exited);
  if (trial.record().state == TrialState::failed && trial.iteration() == 0) return;
  for (const WorkerId worker : attempt.workers())
    health_.on_progress(worker, trial.id(), trial.iteration(), true);
}

// Of the failures that have no retry, two may be the worker's: a full GPU, and a script that finds no data,
// says so and exits with 0. They are taken back if it proves to be sick.
void AttemptCloser::judge_final_failure(const Trial& trial, const Attempt& attempt, AttemptRecord record) {
  const AttemptEnding& ending = *attempt.ending();
  const bool is_silent = ending.is_finish() && ending.cause.empty() && trial.iteration() == 0;
  const std::vector<WorkerId> workers = attempt.workers();
  if (workers.size() != 1 || (!is_silent && ending.kind != AttemptEnding::Kind::gpu_full))
    return health_.on_own_failure(trial.id());
  record.cause = trial.record().error;
  health_.on_failure(workers.front(), record);
  health_.on_confirmed(workers.front(), record);
}

void AttemptCloser::count_preemption(Trial& trial, const AttemptRecord& record) {
  const bool lost = record.end == EndReason::worker_lost;
  trial.count_preemption();
  journal_.note_on(trial.id(), Note::Kind::loss,
                   fmt::format("{} {} at iteration {}", lost ? "lost its worker" : "was handed back by",
                               record.worker, record.to_iteration),
                   record.worker);
  if (trial.record().strikes < kMostStrikes) return;
  const std::string error =
      lost ? fmt::format(
                 "it was on {} workers in a row as they vanished, with no notice and no new checkpoint; "
                 "it may be what brings them down, by using up their memory for instance",
                 kMostStrikes)
           : fmt::format(
                 "its command ended by SIGINT or SIGTERM, or with status 130 or 143, {} times in a row "
                 "with no notice to its worker and no new checkpoint",
                 kMostStrikes);
  lifecycle_.fail(trial, Ending::failed, "failed", error, record.worker);
}

void AttemptCloser::keep_environment(const AttemptRecord& record, SlotId id, Pool::Slot slot) {
  const Experiment& settings = rules_.settings;
  const double until =
      clock_.unix_time + settings.termination_protect.value_or(Experiment::Duration()).count();
  journal_.note_on(record.trial, Note::Kind::worker,
                   "keeps its environment; `ratchet exec` enters it, and `ratchet cancel` releases it",
                   pool_.worker(slot.worker).name);
  kept_.add({record.id, settings.name, static_cast<std::int64_t>(record.trial), until}, id, std::move(slot));
}

}  // namespace ratchet::core

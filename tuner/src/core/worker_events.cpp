#include "core/worker_events.hpp"

#include <algorithm>

#include "messages/overloaded.hpp"

namespace ratchet::core {

bool WorkerEvents::attach(WorkerId worker, const msg::HeldAttempt& held) {
  const std::optional<TrialId> id = placements_.trial_of(held.attempt);
  if (!id || !starter_.attach(trials_.at(*id), worker, held)) return false;
  reviewer_.review(trials_.at(*id));
  return true;
}

void WorkerEvents::release_unlisted(WorkerId worker, const msg::Hello& hello) {
  for (const TrialId id : placements_.trials_on(worker)) {
    Trial& trial = trials_.at(id);
    const std::optional<std::size_t> rank = trial.attempt().rank_on(worker);
    if (!rank) continue;
    const AttemptId token = trial.attempt().node(*rank).token;
    if (std::ranges::count(hello.attempts, token, &msg::HeldAttempt::attempt) == 0)
      deliver(trial, *rank, worker, msg::Ended{token, msg::Ended::How::unstarted});
  }
}

std::optional<TrialId> WorkerEvents::on_message(WorkerId worker, AttemptId token,
                                                const msg::ToHead& message) {
  const std::optional<TrialId> id = placements_.trial_of(token);
  if (!id) return std::nullopt;
  Trial& trial = trials_.at(*id);
  const std::size_t rank = trial.attempt().rank_of(token);
  if (trial.attempt().node(rank).worker != worker) return std::nullopt;
  deliver(trial, rank, worker, message);
  return id;
}

void WorkerEvents::deliver(Trial& trial, std::size_t rank, WorkerId worker, const msg::ToHead& message) {
  const auto pass_over = [](const auto& /*other*/) {};
  if (rank == 0) {
    std::visit(
        Overloaded{[&](const msg::Started& started) { reports_.on_started(trial, started); },
                   [&](const msg::Results& results) { reports_.on_results(trial, results); },
                   [&](const msg::Offer& offer) { reports_.on_offer(trial, worker, offer); },
                   [&](const msg::Withdrawal& withdrawal) { reports_.on_withdrawal(trial, withdrawal); },
                   [&](const msg::Vacated& /*vacated*/) {
                     if (nodes_.may_vacate_early()) nodes_.vacate(trial.attempt().node(0));
                   },
                   [&](const msg::Ended& ended) {
                     reports_.on_ended(trial, ended);
                     interruptions_.on_first_node_ended(trial);
                   },
                   pass_over},
        message);
  } else {
    std::visit(
        Overloaded{[&](const msg::Started& /*started*/) { nodes_.end_restore(trial.attempt().node(rank)); },
                   [&](const msg::Ended& ended) { interruptions_.on_further_node_ended(trial, ended); },
                   pass_over},
        message);
  }
  reviewer_.review(trial);
}

void WorkerEvents::on_heard(WorkerId worker) {
  for (AttemptRecord& attempt : failures_.confirm(worker, clock_.now)) {
    Trial& trial = trials_.at(attempt.trial);
    health_.on_confirmed(worker, attempt);
    lifecycle_.confirm_failure(trial, std::move(attempt));
    reviewer_.review(trial);
  }
}

void WorkerEvents::forgive_failures(WorkerId worker, EndReason reason) {
  for (AttemptRecord& attempt : failures_.forgive(worker)) {
    Trial& trial = trials_.at(attempt.trial);
    lifecycle_.forgive_failure(trial, std::move(attempt), reason);
    reviewer_.review(trial);
  }
}

// A worker hands a first node back by itself. A further node runs on until the first one has been saved.
void WorkerEvents::on_notice(WorkerId worker) {
  forgive_failures(worker, EndReason::notice);
  for (const TrialId id : placements_.trials_on(worker)) {
    Trial& trial = trials_.at(id);
    if (trial.attempt().rank_on(worker).value_or(0) > 0) interruptions_.hand_back(trial, EndReason::notice);
  }
}

void WorkerEvents::drain(WorkerId worker) {
  for (const TrialId id : placements_.trials_on(worker))
    interruptions_.hand_back(trials_.at(id), EndReason::paused);
}

void WorkerEvents::forgive_sick(WorkerId worker) {
  forgive_failures(worker, EndReason::worker_lost);
  for (const TrialId id : health_.take_failures(worker)) {
    lifecycle_.take_back_failure(trials_.at(id));
    reviewer_.review(trials_.at(id));
  }
  drain(worker);
}

void WorkerEvents::retry_doubtful() {
  const auto final_failures = [&](TrialId id) {
    const TrialRecord& trial = trials_.at(id).record();
    return trial.state == TrialState::failed ? std::max<std::int64_t>(trial.failures, 1) : 0;
  };
  for (const TrialId id : health_.take_doubtful(final_failures)) {
    lifecycle_.take_back_failure(trials_.at(id));
    reviewer_.review(trials_.at(id));
  }
}

void WorkerEvents::on_lost(WorkerId worker, bool was_expected) {
  using Kind = AttemptEnding::Kind;
  forgive_failures(worker, EndReason::worker_lost);
  for (const TrialId id : placements_.trials_on(worker)) {
    Trial& trial = trials_.at(id);
    if (const std::optional<std::size_t> rank = trial.attempt().rank_on(worker))
      interruptions_.on_node_lost(trial, *rank, was_expected ? Kind::worker_left : Kind::worker_vanished);
    reviewer_.review(trial);
  }
  health_.on_lost(worker);
}

void WorkerEvents::give_up_on_absent() {
  for (const TrialId id : std::set(placements_.trials())) {
    interruptions_.on_absence(trials_.at(id));
    reviewer_.review(trials_.at(id));
  }
}

}  // namespace ratchet::core

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/trial.hpp"
#include "logic/objective.hpp"

namespace ratchet::core {
namespace {

using How = msg::Ended::How;

/// A trial that has been on this many workers as they vanished is probably what brings them down.
constexpr std::int64_t kMostStrikes = 20;

}  // namespace

void Trial::write_attempt() {
  scope_.journal.writes().attempts[{id(), attempt_->record.number}] = attempt_->record;
}

void Trial::tell(msg::ToWorker message) {
  if (attempt_->worker) scope_.head.links.send(*attempt_->worker, std::move(message));
}

void Trial::start(const Berth& berth, bool waiting) {
  const SlotId slot = berth.front();
  const std::int64_t reached = record_.progress.iteration();
  roll_back();
  const std::int64_t from = record_.progress.iteration();
  const Pool::Slot& place = scope_.head.pool.slot(slot);
  const Pool::Worker& worker = scope_.head.pool.worker(place.worker);
  const AttemptId token{scope_.head.tokens.next()};
  attempt_ = std::make_unique<Attempt>(
      Attempt{.record = {id(), record_.attempts, token, worker.name, worker.machine.local, true, from, from},
              .worker = place.worker,
              .decision_at = scope_.strategy.scheduler().next_decision(id(), record_.judged)});
  attempt_->record.lease = from;
  scope_.placements.open(token, id());
  scope_.placements.seat(token, slot);
  extend_lease();

  msg::Start order{token,
                   scope_.journal.id(),
                   slot,
                   place.gpus,
                   number(),
                   record_.config,
                   record_.seed,
                   record_.progress,
                   std::nullopt,
                   attempt_->record.lease,
                   scope_.best_loss};
  if (const CheckpointRecord* checkpoint = scope_.ledger.newest(id())) {
    attempt_->restoring = checkpoint->name;
    order.restore = scope_.ledger.begin_restore(id(), token);
  }
  if (order.restore && record_.attempts > 0) {
    const std::string cost = reached > from ? fmt::format("{} to repeat", reached - from) : "none lost";
    note(Note::Kind::restore, fmt::format("goes on from iteration {} on {} ({})", from, worker.name, cost),
         worker.name);
  } else if (reached > 0 && !order.restore) {
    note(Note::Kind::restore, fmt::format("has no checkpoint, and starts again on {}", worker.name),
         worker.name);
  }
  ++record_.attempts;
  if (!waiting) begin_running();
  write();
  write_attempt();
  scope_.head.links.share(place.worker, scope_.rules.plan);
  if (berth.size() > 1) {
    constexpr std::uint64_t kFirstPort = 20'000;  // these lie below the ports that Linux hands out
    constexpr std::uint64_t kPorts = 9'000;
    order.node = {0, std::ssize(berth), worker.machine.address,
                  static_cast<std::int64_t>(kFirstPort + static_cast<std::uint64_t>(token) % kPorts)};
    start_followers(berth, order);
  }
  tell(std::move(order));
}

void Trial::begin_running() {
  if (!std::exchange(attempt_->record.waiting, false)) return;
  attempt_->record.started_at = scope_.head.clock.unix_time;
  record_.state = TrialState::running;
  write();
}

void Trial::recover(AttemptRecord attempt) {
  if (attempt.unconfirmed) {  // nobody is left to say that it was no preemption
    ++open_cases_;
    return forgive(std::move(attempt), AttemptEnd::head_lost);
  }
  scope_.placements.open(attempt.id, id());
  attempt_ = std::make_unique<Attempt>(
      Attempt{.record = std::move(attempt),
              .decision_at = scope_.strategy.scheduler().next_decision(id(), record_.judged),
              .inherited = true});
  add_followers();
  std::int64_t& lease = attempt_->record.lease;
  attempt_->reserved = scope_.budget.honour(lease - record_.progress.iteration());
  lease = std::min(lease, scope_.rules.plan.stops.iteration);
  // One that had not started may be fetching a checkpoint that only the old head lent. It has done no work
  // that this head knows of.
  if (attempt_->record.local || attempt_->record.program.empty()) on_lost(AttemptEnd::head_lost, true);
}

void Trial::attach(WorkerId worker) {
  attempt_->worker = worker;
  if (attempt_->closing) return;
  const AttemptId token = attempt_->record.id;
  tell(msg::Stored{token, attempt_->record.results, scope_.best_loss});
  tell(msg::Lease{token, attempt_->record.lease});
  if (record_.verdict != Verdict::none) tell(msg::Finish{token});
  if (attempt_->handing_back) tell(msg::HandBack{token});
}

void Trial::hand_back(AttemptEnd end, Seconds patience) {
  if (!attempt_->closing && !attempt_->handing_back) tell(msg::HandBack{attempt_->record.id});
  if (!attempt_->handing_back || end == AttemptEnd::cancelled) attempt_->handing_back = end;
  // Node 0 may have ended already, and the others cannot be saved.
  if (awaits_followers()) patience = 0;
  if (patience < kForever) give_ultimatum({How::handed_back}, patience);
}

void Trial::give_ultimatum(Closing closing, Seconds patience) {
  if (!attempt_->ultimatum) attempt_->ultimatum = std::move(closing);
  attempt_->forced_at = std::min(attempt_->forced_at, scope_.head.clock.now + patience);
  scope_.waiting.for_time.emplace(attempt_->forced_at, id());
}

void Trial::force(Closing closing) {
  scope_.ledger.abandon(id());
  closing.forced = true;
  close_as(std::move(closing));
}

void Trial::end_restore() {
  if (const auto name = std::exchange(attempt_->restoring, std::nullopt))
    scope_.ledger.end_restore(*name, attempt_->record.id);
}

void Trial::on_started(const msg::Started& started) {
  if (attempt_->closing) return;
  begin_running();
  end_restore();
  const bool news = attempt_->record.program != started.program;
  attempt_->record.program = started.program;
  write_attempt();
  if (!news || scope_.journal.record().program == started.program) return;
  if (!scope_.journal.record().program.empty())
    note(Note::Kind::warning, "runs a program that has changed since the attempt before it",
         attempt_->record.worker);
  scope_.journal.edit().program = started.program;
}

void Trial::on_results(const msg::Results& batch) {
  if (attempt_->closing) return;
  begin_running();
  AttemptRecord& attempt = attempt_->record;
  const std::int64_t known = attempt.results - batch.before;
  if (batch.before < 0 || known < 0) return close_as({How::failed, {}, "its worker left out some results"});
  std::vector<Result> fresh;
  for (std::int64_t i = known; i < std::ssize(batch.results); ++i) {
    const Result& result = batch.results[static_cast<std::size_t>(i)];
    if (is_script() ? result.iteration < 1 : result.iteration != record_.progress.iteration() + 1) {
      close_as({How::failed, {}, "its worker sent results out of order"});
      break;
    }
    if (result.iteration <= record_.progress.iteration()) {
      write_results(std::exchange(fresh, {}));
      go_back_before(result.iteration);
    }
    record_result(result);
    fresh.push_back(result);
  }
  attempt.save_seconds = batch.save_seconds;
  write_results(std::move(fresh));
  if (attempt_->worker)
    scope_.head.links.send_eventually(*attempt_->worker,
                                      msg::Stored{attempt.id, attempt.results, scope_.best_loss});
}

void Trial::write_results(std::vector<Result> results) {
  if (results.empty()) return;
  const std::int64_t order = scope_.journal.number_results(std::ssize(results));
  scope_.journal.writes().history.emplace_back(Append{id(), order, std::move(results)});
  write();
  write_attempt();
}

// A result follows at once, so only the losses of this `Progress` matter.
void Trial::go_back_before(std::int64_t iteration) {
  Progress target{{.iteration = iteration - 1, .total_seconds = record_.progress.last.total_seconds}};
  scope_.losses[id()].sum_up(target);
  scope_.waiting.for_review.merge(scope_.ledger.drop_from(id(), iteration));
  const Verdict verdict = record_.verdict;  // its worker has been told, and will end it
  roll_back_to(std::move(target));
  record_.verdict = verdict;
  attempt_->decision_at = scope_.strategy.scheduler().next_decision(id(), record_.judged);
}

void Trial::record_result(const Result& result) {
  const std::int64_t gained = result.iteration - record_.progress.iteration();
  const std::int64_t used = std::min(gained, attempt_->reserved);
  attempt_->reserved -= used;
  scope_.budget.release(used);
  scope_.budget.spend(gained);
  record_.progress.add(result);
  if (is_script() && result.loss) scope_.losses[id()].add(result.iteration, *result.loss);
  AttemptRecord& attempt = attempt_->record;
  ++attempt.results;
  attempt.to_iteration = result.iteration;
  attempt.step_seconds += result.seconds;
  const std::string& metric = scope_.rules.plan.metric;
  if (result.loss || metric.empty()) scope_.failures.on_success();
  scope_.best_loss = std::min(scope_.best_loss, result.loss.value_or(kForever));
  if (result.iteration == 1 && scope_.journal.first_time(Journal::Warning::no_objective) && !result.loss &&
      !metric.empty())
    note(Note::Kind::warning,
         fmt::format("reported {}, but not the objective `{}`", reported_names(), metric));
  judge();
}

bool Trial::judgement_due() const {
  const Result& last = record_.progress.last;
  return attempt_->record.results > 0 && last.loss && last.iteration >= attempt_->decision_at &&
         last.iteration > record_.judged && record_.verdict == Verdict::none;
}

void Trial::judge() {
  if (!judgement_due()) return;
  // A clone must be made in the transaction that stops this trial, and the next ids are not free just now.
  if (scope_.rules.settings.scheduler.type == SchedulerType::pbt && scope_.strategy.choosing()) {
    scope_.waiting.for_searcher.insert(id());
    return;
  }
  const Progress& progress = record_.progress;
  const std::int64_t iteration = progress.iteration();
  Decision decision = scope_.strategy.report(
      {id(), iteration, progress.last.loss.value_or(kForever), progress.best_loss.value_or(kForever)});
  const Decision::Action action = decision.action;
  if (action == Decision::Action::clone && !scope_.strategy.was_replaced(id()) &&
      !logic::completes(scope_.rules.plan.stops, progress.last))
    scope_.clones.emplace_back(id(), std::move(decision));
  record_.judged = iteration;
  if (action == Decision::Action::proceed) {
    attempt_->decision_at = scope_.strategy.scheduler().next_decision(id(), iteration);
  } else {
    record_.verdict = action == Decision::Action::pause ? Verdict::pause : Verdict::stop;
    tell(msg::Finish{attempt_->record.id});
  }
  write();
}

bool Trial::extend_lease() {
  const std::int64_t iteration = record_.progress.iteration();
  if (iteration < attempt_->record.lease || record_.verdict != Verdict::none || attempt_->handing_back ||
      judgement_due())
    return false;
  const std::int64_t last = scope_.rules.plan.stops.iteration;
  if (iteration >= last) {
    if (attempt_->inherited) tell(msg::Finish{attempt_->record.id});  // its worker may know a later stop
    return false;
  }
  const std::int64_t until = std::min(last, std::max(attempt_->decision_at, iteration + 1));
  const std::int64_t granted = scope_.budget.reserve(until - iteration, scope_.placements.concurrency());
  if (granted == 0) {
    scope_.waiting.for_budget.insert(id());
    return false;
  }
  attempt_->reserved += granted;
  attempt_->record.lease = iteration + granted;
  write_attempt();
  return true;
}

void Trial::on_offer(msg::Offer offer) {
  if (!attempt_->worker || (attempt_->closing && (attempt_->closing->lost || attempt_->closing->forced)))
    return;
  const std::int64_t iteration = offer.progress.iteration();
  if (is_script()) scope_.losses[id()].sum_up(offer.progress);  // its worker has not seen the whole history
  if ((iteration < attempt_->record.from_iteration && !is_script()) ||
      iteration > record_.progress.iteration() || offer.number < 1 ||
      !scope_.ledger.offer(id(), *attempt_->worker, offer))
    close_as({How::failed, {}, "its worker sent a checkpoint that does not match its results"});
}

std::string Trial::cause_of(const msg::Ended& ended) {
  return ended.log_tail.empty() ? ended.cause : ended.cause + "\nthe end of its log:\n" + ended.log_tail;
}

void Trial::on_ended(const msg::Ended& ended) {
  if (attempt_->closing) return;
  if (ended.how != How::unstarted) begin_running();
  attempt_->record.save_seconds = ended.save_seconds;
  // A node that went first is the cause of node 0's failure, and spoils its success.
  if (attempt_->ultimatum &&
      (ended.how == How::failed || (ended.exited && attempt_->ultimatum->how != How::handed_back)))
    return close_as(*attempt_->ultimatum);
  close_as({ended.how, {}, cause_of(ended), false, ended.exited});
}

void Trial::on_transfer_failed(const std::string& reason) {
  if (attempt_->closing && (attempt_->closing->lost || attempt_->closing->forced)) return;
  close_as({How::failed, {}, "its checkpoint could not be fetched: " + reason});
}

void Trial::on_lost(AttemptEnd end, bool expected) {
  attempt_->worker.reset();
  scope_.placements.vacate(attempt_->record.id);
  // With its last word and its last checkpoint here, the worker had nothing more to give.
  if (attempt_->closing && !scope_.ledger.arriving(id())) return;
  scope_.ledger.abandon(id());
  close_as({How::notice, end, {}, expected});
}

void Trial::close_as(Closing closing) {
  attempt_->closing = std::move(closing);
  scope_.budget.release(std::exchange(attempt_->reserved, 0));
}

void Trial::close_attempt() {
  if (scope_.ledger.arriving(id()) || awaits_followers()) return;
  const Closing closing = attempt_->closing.value_or(Closing{});
  std::vector<WorkerId> nodes = attempt_->worker ? workers() : std::vector<WorkerId>();
  for (Follower& other : attempt_->followers) dismiss(other);
  if (!scope_.rules.plan.keepable) scope_.placements.vacate(attempt_->record.id);
  // A worker that leaves in good order keeps its copy until the checkpoint is durable, and an ending is
  // committed with the final checkpoint.
  const bool orderly =
      closing.how == How::finished || closing.how == How::handed_back || closing.how == How::notice;
  if (orderly && !closing.lost && !closing.forced && !scope_.ledger.settle(id())) return;

  const std::optional<CheckpointName> restored = attempt_->restoring;
  if (closing.how == How::damaged && restored) scope_.waiting.for_review.merge(scope_.ledger.drop(*restored));
  end_restore();
  const std::optional<WorkerId> worker = attempt_->worker;
  const AttemptEnd handed_back_as = attempt_->handing_back.value_or(AttemptEnd::paused);
  const std::optional<SlotId> slot_id = scope_.placements.slot_of(attempt_->record.id);
  const Pool::Slot slot = slot_id ? scope_.head.pool.slot(*slot_id) : Pool::Slot{};
  for (const Follower& other : attempt_->followers) scope_.placements.close(other.id);
  AttemptRecord attempt = std::move(attempt_->record);
  attempt_.reset();
  scope_.placements.close(attempt.id);
  record_.state = TrialState::pending;
  attempt.ended_at = scope_.head.clock.unix_time;
  attempt.cause = closing.cause;

  const bool uncounted = attempt.waiting || closing.how == How::unstarted;
  Closing judged = closing;
  judged.expected = closing.expected || (worker && !closing.lost && !scope_.head.pool.takes_trials(*worker));
  if (!uncounted) count_strike(judged, attempt.id);
  if (uncounted) {
    --record_.attempts;
  } else if (closing.lost || closing.how == How::notice ||
             (closing.how == How::handed_back && handed_back_as == AttemptEnd::notice)) {
    close_lost(closing, attempt);
  } else if (closing.how == How::finished) {
    close_finished(closing, attempt);
  } else if (closing.how == How::handed_back || closing.how == How::no_room) {
    attempt.end = closing.how == How::no_room ? AttemptEnd::paused : handed_back_as;
  } else if (closing.how == How::damaged && restored) {
    attempt.end = AttemptEnd::cancelled;
    note(Note::Kind::warning, fmt::format("has a damaged checkpoint at iteration {}, which is dropped: {}",
                                          restored->iteration, closing.cause));
  } else {
    close_failed(closing, attempt, std::move(nodes));
  }
  scope_.journal.writes().attempts[{id(), attempt.number}] =
      uncounted ? std::nullopt : std::optional(attempt);
  write();
  if (!worker) return;
  if (slot_id && (has_ended(record_.state) || out_of_retries()) && !closing.forced && !closing.lost &&
      closing.how != How::timed_out && handed_back_as != AttemptEnd::cancelled &&
      !scope_.head.pool.has_slot(*slot_id))
    return keep(attempt.id, *slot_id, slot);
  scope_.head.links.send(*worker, msg::Drop{attempt.id, !has_ended(record_.state)});
}

void Trial::keep(AttemptId attempt, SlotId id, Pool::Slot slot) {
  const Experiment& settings = scope_.rules.settings;
  const double until =
      scope_.head.clock.unix_time + settings.termination_protect.value_or(Experiment::Duration()).count();
  const msg::Keep terms{attempt, settings.name, number(), slot.demand.cpus, slot.demand.gpus, until};
  note(Note::Kind::worker,
       "keeps its environment; `ratchet exec` enters it, and `ratchet cancel` releases it",
       scope_.head.pool.worker(slot.worker).name);
  scope_.head.holds.add(terms, id, std::move(slot));
}

// Training again would not mend a failed upload, so there is no retry.
void Trial::close_finished(const Closing& closing, AttemptRecord& attempt) {
  if (closing.cause.empty() || (record_.verdict == Verdict::pause && !closing.exited)) {
    if (!closing.cause.empty()) note(Note::Kind::warning, "is paused, but " + closing.cause, attempt.worker);
    conclude(closing.exited);
    attempt.end = has_ended(record_.state) ? AttemptEnd::finished : AttemptEnd::paused;
    return;
  }
  attempt.end = AttemptEnd::failed;
  show_failure("failed", closing.cause, attempt.worker);
  fail(closing.cause, Ending::completed);
}

void Trial::count_strike(const Closing& closing, AttemptId attempt) {
  const CheckpointRecord* checkpoint = scope_.ledger.newest(id());
  const bool advanced = checkpoint != nullptr && checkpoint->attempt == attempt;
  if (closing.lost == AttemptEnd::head_lost && !advanced) return;
  // A script that exits as if signalled, with no word from its worker, may do so for ever.
  const bool by_itself = is_script() && !closing.lost && closing.how == How::notice;
  record_.strikes = (closing.lost || by_itself) && !closing.expected && !advanced ? record_.strikes + 1 : 0;
}

void Trial::close_lost(const Closing& closing, AttemptRecord& attempt) {
  attempt.end = closing.lost.value_or(AttemptEnd::notice);
  if (closing.lost == AttemptEnd::head_lost) return;
  ++record_.preemptions;
  note(Note::Kind::loss,
       fmt::format("{} {} at iteration {}", closing.lost ? "lost its worker" : "was handed back by",
                   attempt.worker, attempt.to_iteration),
       attempt.worker);
  if (record_.strikes < kMostStrikes) return;
  const std::string error =
      !closing.lost
          ? fmt::format(
                "its command ended by SIGINT or SIGTERM, or with status 130 or 143, {} times in a row with "
                "no notice to its worker and no new checkpoint",
                kMostStrikes)
          : fmt::format(
                "it was on {} workers in a row as they vanished, with no notice and no new checkpoint; "
                "it may be what brings them down, by using up their memory for instance",
                kMostStrikes);
  scope_.failures.on_failure(id(), error, false);
  show_failure("failed", error, attempt.worker);
  fail(error, Ending::failed);
}

void Trial::close_failed(const Closing& closing, AttemptRecord& attempt, std::vector<WorkerId> workers) {
  const bool rejected =
      closing.how == How::infeasible ||
      (closing.how == How::timed_out && scope_.rules.settings.on_timeout == Experiment::OnTimeout::reject);
  attempt.end = AttemptEnd::failed;
  const auto is_leaving = [&](WorkerId worker) {
    return scope_.head.pool.worker(worker).availability == msg::Availability::leaving;
  };
  if (!rejected && (workers.empty() || std::ranges::any_of(workers, is_leaving))) {
    return close_lost(
        {How::notice, workers.empty() ? std::optional(AttemptEnd::worker_lost) : std::nullopt, {}, true},
        attempt);
  }
  scope_.failures.on_failure(id(), closing.cause, rejected);
  if (rejected) {
    ++record_.failures;
    show_failure("is infeasible", closing.cause, attempt.worker);
    return fail(closing.cause, Ending::infeasible);
  }
  attempt.unconfirmed = true;
  ++open_cases_;
  scope_.blame.open(std::move(workers), scope_.head.clock.now, attempt);
}

}  // namespace ratchet::core

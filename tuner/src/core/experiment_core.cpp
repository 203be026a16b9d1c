#include "core/experiment_core.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/waiting.hpp"
#include "messages/overloaded.hpp"

namespace ratchet::core {
namespace {

/// Workers come and go all the time, so a short lack of them needs no remark.
constexpr Seconds kQuietWait = 2;
/// How much of `budget.time` a killed head may fail to count.
constexpr Seconds kTimeResolution = 2;
constexpr Seconds kCancelPatience = 10;

Strategy::Parts parts_of(const Opening& opening) {
  const Experiment& now = opening.settings;
  const std::uint64_t seed = now.seed.value_or(0);
  Strategy::Parts parts{
      [search = now.search, space = now.space, seed] { return make_searcher(search, space, seed); },
      [options = now.scheduler, space = now.space, seed] { return make_scheduler(options, space, seed); }};
  if (now.own_searcher) parts.searcher = std::bind_front(now.own_searcher, now.space, seed);
  if (now.own_scheduler) parts.scheduler = std::bind_front(now.own_scheduler, now.space, seed);
  if (const std::optional<Experiment>& before = opening.previous) {
    const bool both = before->seed != now.seed || before->space != now.space;
    parts.searcher_changed = both || before->search != now.search;
    parts.scheduler_changed = both || before->scheduler != now.scheduler;
  }
  return parts;
}

}  // namespace

ExperimentCore::ExperimentCore(Commons& head, Opening opening)
    : scope_(head, Rules(opening.settings, opening.id, opening.files, opening.job), parts_of(opening),
             opening.stored),
      roster_(scope_, opening.stored, opening.retry_failed),
      dispatcher_(scope_, roster_),
      attach_by_(head.clock.now + head.worker_timeout),
      explain_at_(head.clock.now + kQuietWait) {
  ExperimentRecord& record = scope_.journal.edit();
  record.state = ExperimentState::running;
  record.error.clear();
  record.waiting.clear();
  for (const std::string& name : opening.stored.workers) scope_.journal.writes().workers[name].reset();
  if (!opening.refusal.empty()) wind_down(ExperimentState::failed, std::move(opening.refusal));
}

void ExperimentCore::interrupt() {
  attach_by_ = scope_.head.clock.now;
  wind_down(ExperimentState::interrupted);
}

void ExperimentCore::cancel() {
  if (phase_ >= Phase::closing) return;
  cancelled_ = true;
  interrupt();
  for (const TrialId id : scope_.placements.trials())
    roster_.at(id).hand_back(AttemptEnd::cancelled, kCancelPatience);
}

std::optional<Claim> ExperimentCore::claim() const {
  return phase_ == Phase::running ? std::optional(dispatcher_.claim()) : std::nullopt;
}

void ExperimentCore::on_joined(WorkerId worker) {
  if (phase_ >= Phase::closing) return;
  const Pool::Worker& joined = scope_.head.pool.worker(worker);
  const msg::Machine& machine = joined.machine;
  scope_.journal.writes().workers[joined.name] = {
      joined.name, machine.host, machine.pid, machine.cpus, std::ssize(machine.gpus), machine.spot};
  scope_.journal.edit().workers_named = scope_.head.workers_named;
  if (!machine.local)
    scope_.journal.note(Note::Kind::worker,
                        fmt::format("worker {} joined from {}", joined.name, machine.host), {}, joined.name);
  if (!machine.gpus.empty() && scope_.rules.demand.gpus == 0 &&
      scope_.journal.first_time(Journal::Warning::idle_gpus)) {
    scope_.journal.note(
        Note::Kind::warning,
        fmt::format("worker {} has a GPU, but trials ask for none and will see none; set resources.gpu",
                    joined.name));
  }
}

bool ExperimentCore::attach(WorkerId worker, const msg::HeldAttempt& held) {
  Trial* trial = roster_.find(held.attempt);
  if (trial == nullptr) return false;
  const Trial::Attempt& attempt = *trial->attempt();
  if (attempt.record.id != held.attempt) return trial->attach_follower(held.attempt, worker, held);
  if (attempt.worker != worker) {
    if (trial->follower_on(worker) || attempt.worker || attempt.closing) return false;
    if (!scope_.head.pool.has_slot(held.slot))
      scope_.head.pool.adopt(held.slot, {worker, scope_.rules.demand, held.gpus});
    if (scope_.head.pool.slot(held.slot).worker != worker) return false;
    scope_.placements.seat(held.attempt, held.slot);
  }
  trial->attach(worker);
  roster_.review(*trial);
  return true;
}

void ExperimentCore::release_unlisted(WorkerId worker, const msg::Hello& hello) {
  for (const TrialId id : scope_.placements.trials_on(worker)) {
    Trial& trial = roster_.at(id);
    const std::optional<AttemptId> follower = trial.follower_on(worker);
    const msg::Ended ended{follower.value_or(trial.attempt()->record.id), msg::Ended::How::unstarted};
    if ((!follower && trial.attempt()->worker != worker) ||
        std::ranges::count(hello.attempts, ended.attempt, &msg::HeldAttempt::attempt) > 0)
      continue;
    follower ? trial.on_follower_ended(ended) : trial.on_ended(ended);  // its `Start` was lost
    roster_.review(trial);
  }
}

void ExperimentCore::on_heard(WorkerId worker) {
  for (AttemptRecord& attempt : scope_.blame.confirm(worker, scope_.head.clock.now)) {
    Trial& trial = roster_.at(attempt.trial);
    trial.confirm(std::move(attempt));
    roster_.review(trial);
  }
}

void ExperimentCore::forgive(WorkerId worker, AttemptEnd end) {
  for (AttemptRecord& attempt : scope_.blame.forgive(worker)) {
    Trial& trial = roster_.at(attempt.trial);
    scope_.failures.on_forgiven(attempt.trial);
    trial.forgive(std::move(attempt), end);
    roster_.review(trial);
  }
}

void ExperimentCore::on_availability(WorkerId worker) {
  if (phase_ >= Phase::closing) return;
  const Pool::Worker& changed = scope_.head.pool.worker(worker);
  const auto say = [&](Note::Kind kind, const char* what) {
    scope_.journal.note(kind, fmt::format("worker {} {}", changed.name, what), {}, changed.name);
  };
  if (changed.availability == msg::Availability::open)
    return say(Note::Kind::worker, "has room on its disk again");
  if (changed.availability == msg::Availability::full)
    return say(Note::Kind::warning, "has a full disk, and takes no trials until there is room");
  say(Note::Kind::worker, "has a notice");
  forgive(worker, AttemptEnd::notice);
  for (const TrialId id : scope_.placements.trials_on(worker)) {
    if (Trial& trial = roster_.at(id); trial.follower_on(worker)) trial.hand_back(AttemptEnd::notice);
  }
}

void ExperimentCore::on_lost(WorkerId worker, const std::string& why) {
  if (phase_ >= Phase::closing) return;
  const Pool::Worker& lost = scope_.head.pool.worker(worker);
  const bool noticed = lost.availability == msg::Availability::leaving || lost.retired;
  const std::vector<TrialId> trials = scope_.placements.trials_on(worker);
  scope_.journal.note(Note::Kind::worker,
                      noticed && trials.empty() ? fmt::format("worker {} has left", lost.name)
                                                : fmt::format("worker {} is lost: {}", lost.name, why),
                      {}, lost.name);
  scope_.journal.writes().workers[lost.name].reset();
  forgive(worker, AttemptEnd::worker_lost);
  for (const TrialId id : trials) {
    Trial& trial = roster_.at(id);
    if (const std::optional<AttemptId> follower = trial.follower_on(worker)) {
      trial.on_follower_lost(*follower, AttemptEnd::worker_lost, noticed || lost.eviction);
    } else if (trial.attempt()->worker == worker) {
      trial.on_lost(AttemptEnd::worker_lost, noticed || lost.eviction);
    }
    roster_.review(trial);
  }
  explain_at_ = scope_.head.clock.now + kQuietWait;
}

bool ExperimentCore::on_follower_message(Trial& trial, WorkerId worker, AttemptId attempt,
                                         const msg::ToHead& message) {
  if (trial.follower_on(worker) != attempt) return false;
  if (std::holds_alternative<msg::Started>(message)) trial.on_follower_started(attempt);
  if (const auto* ended = std::get_if<msg::Ended>(&message)) trial.on_follower_ended(*ended);
  if (const auto* log = std::get_if<msg::Log>(&message))
    scope_.head.io.append_log(scope_.journal.id(), trial.id(), log->bytes, worker);
  roster_.review(trial);
  return true;
}

bool ExperimentCore::on_message(WorkerId worker, AttemptId attempt, const msg::ToHead& message) {
  Trial* trial = roster_.find(attempt);
  if (trial != nullptr && trial->attempt()->record.id != attempt)
    return on_follower_message(*trial, worker, attempt, message);
  if (trial == nullptr || trial->attempt()->worker != worker) return false;
  const auto on_ended = [&](const msg::Ended& ended) {
    dispatcher_.on_ended(ended);
    trial->on_ended(ended);
  };
  const auto on_cannot_save = [&](const msg::CannotSave& /*message*/) {
    if (scope_.journal.first_time(Journal::Warning::cannot_save))
      scope_.journal.note(
          Note::Kind::warning,
          std::string("the trainable has no save(), so a trial that loses its worker starts again") +
              (scope_.rules.settings.scheduler.pauses()
                   ? "; so does each that the scheduler pauses or clones, which defeats it"
                   : ""));
  };
  std::visit(Overloaded{[&](const msg::Started& started) { trial->on_started(started); },
                        [&](const msg::Results& results) { trial->on_results(results); },
                        [&](const msg::Offer& offer) { trial->on_offer(offer); },
                        [&](const msg::Log& log) {
                          scope_.head.io.append_log(scope_.journal.id(), trial->id(), log.bytes, worker);
                        },
                        on_ended, on_cannot_save, [](const auto& /*about_the_worker*/) {}},
             message);
  roster_.review(*trial);
  return true;
}

void ExperimentCore::on_arrived(TransferId transfer) {
  if (const std::optional<TrialId> id = scope_.ledger.on_arrived(transfer)) roster_.review(roster_.at(*id));
}

void ExperimentCore::on_transfer_failed(TransferId transfer, const std::string& reason) {
  const std::optional<TrialId> id = scope_.ledger.on_transfer_failed(transfer);
  if (!id) return;
  Trial& trial = roster_.at(*id);
  trial.on_transfer_failed(reason);
  roster_.review(trial);
}

void ExperimentCore::on_published() {
  for (const TrialId id : scope_.ledger.on_published()) roster_.review(roster_.at(id));
}

void ExperimentCore::on_answer(const Answer& answer) {
  scope_.strategy.on_answer(answer);
  if (!answer.error.empty()) return wind_down(ExperimentState::failed, answer.error);
  for (const Config& config : answer.configs) roster_.add(config);
  while (!scope_.waiting.for_searcher.empty()) roster_.review_first_of(scope_.waiting.for_searcher);
}

void ExperimentCore::excuse_pause(Seconds seconds) {
  attach_by_ += seconds;
  scope_.blame.excuse_pause(seconds);
}

Seconds ExperimentCore::review() {
  if (phase_ >= Phase::closing) return kForever;
  if (scope_.head.clock.now >= attach_by_) give_up_on_absent();
  auto& waiting = scope_.waiting;
  while (!waiting.for_review.empty()) roster_.review_first_of(waiting.for_review);
  while (!waiting.for_budget.empty() && scope_.budget.available())
    roster_.review_first_of(waiting.for_budget);
  while (!waiting.for_time.empty() && waiting.for_time.begin()->first <= scope_.head.clock.now)
    roster_.review(roster_.at(waiting.for_time.extract(waiting.for_time.begin()).value().second));
  make_clones();
  // Otherwise a sweep whose environments stay for ever would wait for itself.
  if (scope_.rules.plan.keepable && phase_ == Phase::running && dispatcher_.wanted() > 0 &&
      scope_.head.pool.room(scope_.rules.demand, 1) == 0)
    scope_.head.holds.release_one(scope_.rules.settings.name);
  return std::min(attach_by_, check_limits());
}

Seconds ExperimentCore::advance(Award* award) {
  if (phase_ >= Phase::closing) return kForever;
  Seconds wake_at = kForever;
  if (phase_ == Phase::running) {
    if (award != nullptr) {
      for (const TrialId id : award->to_yield) roster_.at(id).hand_back(AttemptEnd::notice);
    }
    dispatcher_.dispatch(award);
    worked_ = worked_ || !scope_.placements.empty();
    wake_at = explain_wait(award);
  }
  if (const auto& due = scope_.waiting.for_time; !due.empty())
    wake_at = std::min(wake_at, due.begin()->first);
  wake_at = std::min(wake_at, scope_.ledger.flush());
  if (quiet() && (phase_ == Phase::winding_down || dispatcher_.drained())) close();
  return wake_at;
}

void ExperimentCore::give_up_on_absent() {
  attach_by_ = kForever;
  const std::set<TrialId>& placed = scope_.placements.trials();
  for (const TrialId id : std::vector(placed.begin(), placed.end())) {
    Trial& trial = roster_.at(id);
    trial.on_absence();
    roster_.review(trial);
  }
}

void ExperimentCore::make_clones() {
  if (scope_.strategy.choosing()) return;
  for (const auto& [replaced, decision] : std::exchange(scope_.clones, {}))
    roster_.add_clone(replaced, decision);
}

Seconds ExperimentCore::check_limits() {
  if (phase_ != Phase::running) return kForever;
  if (scope_.budget.exhausted()) wind_down(ExperimentState::finished);
  if (scope_.failures.hopeless() && quiet() && scope_.tally.in_state(TrialState::pending) == 0 &&
      !dispatcher_.drained()) {
    wind_down(ExperimentState::failed,
              fmt::format("the first {} trials all failed in the same way, so no more were started",
                          scope_.failures.failed().size()));
  }
  const auto& limit = scope_.rules.settings.budget.time;
  if (!limit) return kForever;
  const Seconds now = scope_.head.clock.now;
  const Seconds left = limit->count() - scope_.journal.elapsed();
  if (left <= 0) {
    wind_down(ExperimentState::finished);
    return kForever;
  }
  if (now >= record_time_at_) {
    scope_.journal.edit();
    record_time_at_ = now + kTimeResolution;
  }
  return std::min(now + left + 1e-6, record_time_at_);
}

Seconds ExperimentCore::explain_wait(const Award* award) {
  const Commons& head = scope_.head;
  const bool alone = head.pool.workers().empty();
  if (alone && head.supply.problem.empty() && head.clock.now < explain_at_) return explain_at_;
  const bool idle = scope_.placements.slots().empty();
  const bool has_room =
      award != nullptr ? !award->berths.empty() : head.pool.room(scope_.rules.demand, 1) > 0;
  std::string reason;
  if (alone || (!has_room && (idle || !head.supply.problem.empty()) && dispatcher_.wanted() > 0)) {
    if (idle) reason = why_nothing_runs(scope_, award != nullptr);
    if (!head.supply.problem.empty()) reason += (reason.empty() ? "" : "; ") + head.supply.problem;
  }
  if (reason == scope_.journal.record().waiting) return kForever;
  // Taking turns is not worth a note each time.
  if (!reason.empty() && (award == nullptr || !worked_)) scope_.journal.note(Note::Kind::warning, reason);
  scope_.journal.edit().waiting = std::move(reason);
  return kForever;
}

void ExperimentCore::wind_down(ExperimentState outcome, std::string error) {
  if (phase_ != Phase::running) return;
  phase_ = Phase::winding_down;
  outcome_ = outcome;
  error_ = std::move(error);
  if (outcome == ExperimentState::finished && worked_)
    scope_.journal.note(Note::Kind::worker, "the budget is spent");
  for (const TrialId id : scope_.placements.trials()) roster_.at(id).hand_back(AttemptEnd::paused);
}

bool ExperimentCore::quiet() const {
  return scope_.placements.empty() && scope_.blame.empty() && scope_.ledger.idle() &&
         !scope_.strategy.asking() && scope_.clones.empty();
}

void ExperimentCore::close() {
  phase_ = Phase::closing;
  cancelled_ ? roster_.cancel_pending() : roster_.suspend_pending();
  if (outcome_ == ExperimentState::finished && scope_.tally.successes() == 0) {
    outcome_ = ExperimentState::failed;
    error_ = "no trial succeeded";
  }
  scope_.journal.stop_clock();
  ExperimentRecord& record = scope_.journal.edit();
  record.state = outcome_;
  record.error = cancelled_ && error_.empty() ? "it was cancelled" : error_;
  record.waiting.clear();
  for (const auto& [id, worker] : scope_.head.pool.workers())
    scope_.journal.writes().workers[worker.name].reset();
  scope_.head.gate.then([this] { phase_ = Phase::over; });
}

}  // namespace ratchet::core

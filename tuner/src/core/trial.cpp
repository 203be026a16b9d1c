#include "core/trial.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "messages/objective.hpp"
#include "messages/overloaded.hpp"

namespace ratchet::core {
namespace {

Trial::Phase phase_of(const TrialRecord& record) {
  if (record.state == TrialState::cancelled) return Trial::Cancelled{};
  if (has_ended(record.state)) return Trial::Ended{record.state};
  if (record.state != TrialState::paused) return Trial::Pending{};
  if (record.verdict == Verdict::pause) return Trial::Paused{};
  return Trial::Suspended{};
}

}  // namespace

Trial::Trial(TrialRecord record) : record_(std::move(record)) { enter(phase_of(record_)); }

template <class... From>
void Trial::expect(const char* transition) const {
  if ((is<From>() || ...)) return;
  throw std::logic_error("trial " + std::to_string(static_cast<std::int64_t>(id())) + " cannot " +
                         transition + " in its present phase; this is a bug in Ratchet");
}

void Trial::enter(Phase phase) {
  phase_ = std::move(phase);
  record_.state = visible_state();
}

TrialState Trial::visible_state() const {
  const auto of_placed = [](const Placed& placed) {
    return placed.attempt->record().waiting ? TrialState::pending : TrialState::running;
  };
  return std::visit(Overloaded{[](const Pending&) { return TrialState::pending; }, of_placed,
                               [](const Paused&) { return TrialState::paused; },
                               [](const Suspended&) { return TrialState::paused; },
                               [](const Cancelled&) { return TrialState::cancelled; },
                               [](const Ended& ended) { return ended.as; }},
                    phase_);
}

Attempt& Trial::attempt() {
  expect<Placed>("have an attempt");
  return *std::get<Placed>(phase_).attempt;
}

const Attempt& Trial::attempt() const {
  expect<Placed>("have an attempt");
  return *std::get<Placed>(phase_).attempt;
}

void Trial::place(Attempt attempt, std::int64_t revision) {
  expect<Pending>("be placed");
  record_.revision = revision;
  record_.attempts = attempt.record().number + 1;
  enter(Placed{std::make_unique<Attempt>(std::move(attempt))});
}

bool Trial::begin_attempt(double unix_time) {
  if (!attempt().begin(unix_time)) return false;
  record_.state = visible_state();
  begun_at_ = unix_time;
  return true;
}

bool Trial::revise(std::int64_t revision, double changed_at) {
  const bool is_later = begun_at_ >= changed_at || (is<Placed>() && attempt().record().waiting);
  if (is_later) record_.revision = revision;
  return is_later;
}

AttemptRecord Trial::end_attempt(const AttemptOutcome& outcome) {
  AttemptRecord ended = attempt().record();
  ended.end = outcome.reason;
  if (outcome.effect == AttemptOutcome::Effect::uncounted) --record_.attempts;
  if (outcome.strikes == AttemptOutcome::Strikes::add) ++record_.strikes;
  if (outcome.strikes == AttemptOutcome::Strikes::reset) record_.strikes = 0;
  enter(Pending{});
  return ended;
}

void Trial::pause() {
  expect<Pending>("be paused");
  enter(Paused{});
}

void Trial::suspend() {
  expect<Pending>("be suspended");
  record_.verdict = Verdict::none;
  enter(Suspended{});
}

void Trial::cancel() {
  expect<Pending>("be cancelled");
  enter(Cancelled{});
}

void Trial::resume() {
  expect<Paused, Suspended, Cancelled>("be resumed");
  if (is<Paused>()) record_.verdict = Verdict::none;
  enter(Pending{});
}

void Trial::end(TrialState as, std::string error) {
  expect<Pending>("end");
  record_.error = std::move(error);
  if (as != TrialState::early_stopped) record_.wish = Wish::none;
  enter(Ended{as});
}

void Trial::complete(bool exited) {
  end(TrialState::completed, {});
  if (exited) record_.verdict = Verdict::stop;
}

void Trial::stop_early() { end(TrialState::early_stopped, {}); }

void Trial::fail(std::string error, bool is_infeasible) {
  end(TrialState::failed, std::move(error));
  record_.infeasible = is_infeasible;
}

void Trial::replace() {
  expect<Paused>("be replaced");
  record_.verdict = Verdict::stop;
  enter(Ended{TrialState::early_stopped});
}

void Trial::reopen() {
  expect<Ended>("be reopened");
  record_.failures = record_.strikes = 0;
  record_.error.clear();
  record_.infeasible = false;
  enter(Pending{});
}

void Trial::extend_to(std::int64_t iteration) {
  expect<Pending, Placed, Ended>("be extended");
  record_.extended_to = iteration;
  record_.verdict = Verdict::none;
  record_.wish = Wish::none;
}

void Trial::add_result(const Result& result) {
  attempt().count_result(result);
  advance(record_.progress, result);
}

void Trial::amend_result(Progress amended) {
  attempt().count_result({.iteration = iteration()});
  record_.progress = std::move(amended);
}

void Trial::roll_back_to(Progress target, bool verdict_stands) {
  expect<Pending, Placed>("be rolled back");
  const std::int64_t to = target.iteration();
  record_.inherited = std::min(record_.inherited, to);
  record_.steps_repeated += iteration() - to;
  record_.seconds_repeated += progress().last.total_seconds - target.last.total_seconds;
  record_.progress = std::move(target);
  if (record_.judged <= to) return;
  // The scheduler repeats its decision when the trial gets there again.
  record_.judged = to;
  if (!verdict_stands) record_.verdict = Verdict::none;
}

void Trial::judge(Verdict verdict) {
  expect<Placed>("be judged");
  record_.judged = iteration();
  record_.verdict = verdict;
}

void Trial::confirm_failure(const std::string& cause, std::int64_t max_failures) {
  --suspected_failures_;
  if (++record_.failures > max_failures && !has_ended(record_.state)) record_.error = cause;
}

}  // namespace ratchet::core

#include "core/deadline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "experiment/duration.hpp"

namespace ratchet::core {
namespace {

using scaling::Urgency;

constexpr double kMostFresh = 1e12;
/// The length of a trial that a scheduler may stop is judged as if so many more had run to the end.
constexpr double kDoubt = 3;
/// At best, it is as if so many more had ended at once. The first trials are the longest, for lack of rivals.
constexpr double kHope = 30;
/// Steps differ between configs by about this share, though the first few trials may not show it.
constexpr double kUsualSpread = 0.5;

double real(std::int64_t number) { return static_cast<double>(number); }

std::string in_words(Seconds time) {
  return experiment::format_duration(
      Experiment::Duration(time > 600 ? 60 * std::round(time / 60) : std::round(time)));
}

}  // namespace

Seconds Deadline::time_left() const {
  return rules_.settings.deadline
             ? journal_.record().began_at + rules_.settings.deadline->count() - clock_.unix_time
             : kForever;
}

bool Deadline::trains_on(const TrialRecord& trial) const {
  return !has_ended(trial.state) && (trial.state != TrialState::paused || scheduler_.resumes_all());
}

Deadline::Experience Deadline::experience() const {
  Experience seen;
  for (const Trial& trial : trials_) {
    const TrialRecord& record = trial.record();
    const double iterations = real(trial.iteration());
    if (iterations == 0) continue;
    const Seconds step = record.progress.last.total_seconds / iterations;
    ++seen.timed;
    seen.step_sum += step;
    seen.step_squares += step * step;
    seen.slowest_step = std::max(seen.slowest_step, step);
    seen.trained += step * (iterations - real(record.inherited));
    if (record.state == TrialState::completed)
      seen.longest_completed = std::max(seen.longest_completed, iterations);
    if (trains_on(record) || record.state == TrialState::failed) continue;
    ++seen.done;
    seen.done_iterations += iterations;
  }
  return seen;
}

Seconds Deadline::time_in_step(const Trial& trial) const {
  if (!trial.is<Trial::Placed>() || trial.attempt().record().waiting) return 0;
  return std::max(
      0.0, clock_.unix_time - std::max(trial.progress().last.timestamp, trial.attempt().record().started_at));
}

// Set-up, saves, restores and lost steps all take a slot's time, and are in no result.
void Deadline::measure_overhead(const Experience& seen) {
  if (!trained_before_) trained_before_ = seen.trained;
  Seconds spent = slot_seconds_;
  for (const TrialId id : placements_.trials()) spent -= time_in_step(trials_.at(id));
  if (const Seconds kept = seen.trained - *trained_before_; kept > 0) overhead_ = std::max(1.0, spent / kept);
}

double Deadline::last_iteration(const Experience& seen) const {
  const std::int64_t stop = rules_.plan.stops.iteration;
  return stop < Stops().iteration ? real(stop) : seen.longest_completed;
}

std::optional<WorkLeft> Deadline::work_left(const Experience& seen, Outlook outlook) const {
  const Experiment& settings = rules_.settings;
  const Stops& stops = rules_.plan.stops;
  if (seen.timed == 0) return std::nullopt;
  const bool is_cautious = outlook == Outlook::cautious;
  const Seconds mean_step = seen.step_sum / seen.timed;
  const double unseen = rules_.settings.space.size() == 1 ? 0 : kUsualSpread * mean_step / seen.timed;
  const Seconds spread =
      std::sqrt(std::max(0.0, seen.step_squares / seen.timed - mean_step * mean_step) + unseen * unseen);
  const Seconds step =
      mean_step + (is_cautious ? 2 : -2) * std::min(spread / std::sqrt(seen.timed), mean_step / 2);
  double last = last_iteration(seen);
  if (last == 0) last = stops.total_seconds / std::max(mean_step, 1e-9);
  if (!std::isfinite(last) && !settings.budget.iterations) return std::nullopt;
  last = std::min(last, real(settings.budget.iterations.value_or(Stops().iteration)));

  const bool may_end_early = (scheduler_.judges() && !(scheduler_.pauses() && scheduler_.resumes_all())) ||
                             !stops.bounds.empty() || stops.patience ||
                             seen.done_iterations < seen.done * last;
  const double length = !may_end_early ? last
                        : is_cautious  ? (seen.done_iterations + kDoubt * last) / (seen.done + kDoubt)
                                       : (seen.done_iterations + kHope) / (seen.done + kHope);
  const double runs = settings.repeats != Experiment::kAutoRepeats ? real(settings.repeats)
                      : is_cautious                                ? 1.5
                                                                   : 1;
  WorkLeft work{.fresh = std::min(real(std::min(appetite_.samples_left(), appetite_.configs_left())) * runs,
                                  kMostFresh),
                .each = std::min(length * step, stops.total_seconds),
                .step = is_cautious ? seen.slowest_step : 0};
  if (!is_cautious && settings.patience.trials)
    work.fresh = std::min(work.fresh, real(*settings.patience.trials));
  if (is_cautious)
    work.overrun = std::max(0.0, std::min(last * seen.slowest_step, stops.total_seconds) - work.each);
  if (settings.budget.iterations) work.budget = real(*settings.budget.iterations - budget_.spent()) * step;
  if (is_cautious) {
    work.planned = scheduler_.iterations_planned() * step;
    work.may_narrow = work.fresh * step < work.budget;
  }

  for (const Trial& trial : trials_) {
    const TrialRecord& record = trial.record();
    if (!trains_on(record) || trial.is_held()) continue;
    // What is not saved is lost with a spot worker.
    const CheckpointRecord* saved = checkpoints_.newest(trial.id());
    const std::optional<WorkerId> worker =
        trial.is<Trial::Placed>() ? trial.attempt().worker() : std::nullopt;
    const bool is_safe = !is_cautious || (worker && !pool_.worker(*worker).machine.spot);
    const double reached = real(is_safe ? trial.iteration() : saved != nullptr ? saved->name.iteration : 0);
    if (trial.iteration() == 0) {
      ++work.fresh;
      continue;
    }
    const Seconds own_step = record.progress.last.total_seconds / real(trial.iteration());
    const double end = record.extended_to > 0 ? real(record.extended_to) : is_cautious ? last : length;
    const Seconds rest = std::min(end * own_step, stops.total_seconds) - reached * own_step;
    work.begun.push_back(std::max(rest, is_cautious ? own_step : 0) -
                         (is_safe ? std::min(time_in_step(trial), own_step) : 0));
    work.budget += (real(trial.iteration()) - reached) * own_step;
  }
  if (is_cautious && !scheduler_.resumes_all())
    work.late_leader = std::min(last * seen.slowest_step, stops.total_seconds);
  return work;
}

std::int64_t Deadline::slots(const Supply& supply, std::int64_t sharers, bool steady_only) const {
  constexpr std::int64_t kMost = 1 << 16;
  Demand demand = rules_.demand;
  demand.spot = demand.spot && !steady_only;
  std::int64_t count = supply.catalogue.capacity(demand);
  if (steady_only && count == 0) return slots(supply, sharers, false);
  count =
      steady_only ? count / sharers : std::max(count, placements_.concurrency() + pool_.room(demand, kMost));
  return std::clamp<std::int64_t>(count, 1, rules_.settings.max_concurrent.value_or(kMost));
}

Seconds Deadline::with_setback(Seconds needed, Seconds step) const {
  return 1.02 * needed + step + rules_.settings.worker_timeout.count() + 3 * change_over_;
}

bool Deadline::is_too_near_for(const Trial& paused) {
  is_run_for_leaders_ = is_run_for_leaders_ || journal_.record().has_finished;
  if (is_run_for_leaders_ || time_left() < 0 || paused.iteration() == 0) return false;
  const double reached = real(paused.iteration());
  const Seconds step = paused.progress().last.total_seconds / reached;
  return with_setback((last_iteration(experience()) - reached) * step * overhead_, step) > time_left();
}

// The slack shrinks only while workers are missing. Waiting for spot ones is free until it is nearly used up.
void Deadline::judge(const WorkLeft& work, std::int64_t slots) {
  const Seconds needed = work.time_on(slots) * overhead_;
  const Seconds slack = time_left() - with_setback(needed, work.step);
  const Seconds reserve = 0.04 * needed + 3 * change_over_;
  const bool stays_behind = urgency_ >= Urgency::behind && slack < reserve + 4 * change_over_;
  urgency_ = slack < 0                         ? Urgency::critical
             : slack < reserve || stays_behind ? Urgency::behind
                                               : Urgency::ahead;
}

void Deadline::warn_if_hopeless(Seconds least) {
  const double expected_at = clock_.unix_time + least;
  if (std::abs(expected_at - journal_.record().expected_at) > std::max(1.0, least / 100))
    journal_.edit().expected_at = expected_at;
  if (time_left() < 0 || least <= time_left() || !journal_.first_time(Journal::Warning::deadline_at_risk))
    return;
  journal_.note(
      Note::Kind::warning,
      fmt::format(
          "the deadline cannot be met: it is in {}, and the work left takes {} at least; add workers, "
          "or lower num_samples or the budget",
          in_words(time_left()), in_words(least)));
}

void Deadline::note_if_missed() {
  if (time_left() < 0 && journal_.first_time(Journal::Warning::deadline_missed))
    journal_.note(Note::Kind::warning, "the deadline is missed; the run goes on to its end");
}

void Deadline::on_finished() {
  note_if_missed();
  ExperimentRecord& record = journal_.edit();
  record.expected_at = clock_.unix_time;
  record.has_finished = true;
}

Seconds Deadline::review(const Supply& supply, std::int64_t sharers) {
  const Experiment& settings = rules_.settings;
  if (journal_.record().has_finished) {
    ExperimentRecord& record = journal_.edit();
    record.began_at = clock_.unix_time;
    record.expected_at = 0;
    record.has_finished = false;
  }
  if (!settings.deadline) return kForever;
  slot_seconds_ += real(std::exchange(slots_in_use_, placements_.concurrency())) *
                   (clock_.now - std::exchange(counted_at_, clock_.now));
  if (clock_.now < review_at_) return review_at_;
  review_at_ = clock_.now + std::max(std::clamp(settings.deadline->count() / 2000, 0.1, 10.0),
                                     real(trials_.size()) * 1e-5);
  note_if_missed();
  // A time budget that ends in time is spent with or without workers, so it must not be spent on waiting.
  if (settings.budget.time && settings.budget.time->count() - journal_.elapsed() <= time_left()) {
    urgency_ = Urgency::none;
    return review_at_;
  }
  const Experience seen = experience();
  measure_overhead(seen);
  const std::optional<WorkLeft> work = work_left(seen, Outlook::cautious);
  const bool is_endless = work && work->fresh >= kMostFresh && !settings.budget.iterations;
  if (!work || is_endless) {
    // If a quarter of the time brings no forecast, the work may well need all of the rest.
    const bool is_late = time_left() < (seen.timed == 0 ? 0.75 * settings.deadline->count() : 0);
    urgency_ = is_late ? Urgency::critical : Urgency::behind;
    return review_at_;
  }
  const Seconds change_over = supply.change_over.value_or(std::min(300.0, settings.deadline->count() / 20));
  change_over_ = std::max(change_over + supply.tick, 1.0);
  judge(*work, slots(supply, sharers, true));
  if (const std::optional<WorkLeft> least = work_left(seen, Outlook::hopeful))
    warn_if_hopeless(least->time_on(slots(supply, sharers, false)));
  return review_at_;
}

}  // namespace ratchet::core

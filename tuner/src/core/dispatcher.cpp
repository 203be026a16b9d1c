#include "core/dispatcher.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

/// A slot is stocked with about this much work: several commits' worth, even on a slow disk.
constexpr Seconds kStock = 0.02;
constexpr std::int64_t kDeepest = 64;
/// The most that one question asks for, so that the first trials start while the rest are chosen.
constexpr std::int64_t kMostAsked = 1024;
constexpr std::int64_t kMostAskedOfModel = 8;

constexpr std::int64_t kMostWanted = 1 << 20;

std::int64_t most_configs(const Experiment& settings) {
  const bool repeats = settings.own_searcher || settings.search.type == SearchType::random ||
                       settings.search.type == SearchType::sobol;
  const std::optional<std::int64_t> size = repeats ? std::nullopt : settings.space.size();
  // With nothing to vary, the one config is repeated.
  return size > 1 ? std::max(*size, *size + std::min<std::int64_t>(std::ssize(settings.search.first),
                                                                   kMostWanted - *size))
                  : std::numeric_limits<std::int64_t>::max();
}

}  // namespace

Dispatcher::Dispatcher(Scope& scope, Roster& roster)
    : scope_(scope),
      roster_(roster),
      most_configs_(most_configs(scope.rules.settings)),
      turn_(scope.head.turns++) {}

std::int64_t Dispatcher::allowed(std::int64_t limit) const {
  if (const auto& most = scope_.rules.settings.max_concurrent)
    limit = std::min(limit, *most - scope_.placements.concurrency());
  return limit > 0 && scope_.budget.available() ? limit : 0;
}

std::int64_t Dispatcher::room(std::int64_t limit) const {
  limit = allowed(limit);
  if (limit == 0) return 0;
  return award_ != nullptr ? std::min<std::int64_t>(limit, std::ssize(award_->berths))
                           : scope_.head.pool.room(scope_.rules.demand, limit);
}

std::int64_t Dispatcher::wanted() const {
  const Scheduler& scheduler = scope_.strategy.scheduler();

  std::int64_t count =
      std::min({samples_left(), std::max<std::int64_t>(most_configs_ - roster_.samples(), 0), kMostWanted});
  if (scope_.failures.hopeless()) count = 0;
  count += std::ssize(roster_.ready()) + std::ssize(roster_.recovering());
  if (scheduler.paused_to_resume() || (count == 0 && scheduler.paused_to_finish())) ++count;
  return allowed(count);
}

Claim Dispatcher::claim() const {
  Claim claim{scope_.rules.demand, wanted(), scope_.placements.concurrency(), turn_,
              scope_.rules.settings.priority == Experiment::Priority::low};
  if (!claim.low) return claim;
  for (const TrialId id : scope_.placements.trials()) {
    const Trial& trial = roster_.at(id);
    claim.tenants.push_back({id, trial.berth(), trial.attempt()->handing_back || trial.attempt()->closing});
  }
  return claim;
}

std::int64_t Dispatcher::samples_left() const {
  if (scope_.strategy.exhausted()) return 0;
  const std::int64_t total =
      scope_.rules.settings.num_samples.value_or(std::numeric_limits<std::int64_t>::max());
  return std::max<std::int64_t>(total - roster_.samples(), 0);
}

bool Dispatcher::drained() const {
  const Scheduler& scheduler = scope_.strategy.scheduler();
  return samples_left() == 0 && !scope_.strategy.asking() && scope_.clones.empty() &&
         scope_.tally.in_state(TrialState::pending) == 0 && !scheduler.paused_to_resume() &&
         !scheduler.paused_to_finish();
}

void Dispatcher::dispatch(Award* award) {
  award_ = award;
  if (award != nullptr) depth_ = 1;  // a stocked slot would never come free for another experiment
  place();
  stock_slots();
  ask();
  award_ = nullptr;
  if (!scope_.placements.empty()) turn_ = scope_.head.turns++;
}

Berth Dispatcher::take_berth() {
  if (award_ == nullptr) {
    Berth berth = new_berth(scope_.head.tokens, scope_.rules.demand);
    scope_.head.pool.acquire(berth, scope_.rules.demand);
    return berth;
  }
  Berth berth = std::move(award_->berths.back());
  award_->berths.pop_back();
  return berth;
}

bool Dispatcher::resume_one() {
  const Scheduler& scheduler = scope_.strategy.scheduler();
  std::optional<TrialId> id = scheduler.paused_to_resume();
  if (!id && samples_left() == 0 && roster_.ready().empty()) id = scheduler.paused_to_finish();
  if (!id) return false;
  Trial& trial = roster_.at(*id);
  if (trial.record().state != TrialState::paused) return false;
  trial.resume();
  roster_.review(trial);
  return true;
}

void Dispatcher::place() {
  const std::set<TrialId>& ready = roster_.ready();
  while (room(1) > 0) {
    if (ready.empty() && !resume_one()) return;
    if (ready.empty()) continue;
    Trial& trial = roster_.at(*ready.begin());
    trial.start(take_berth(), false);
    roster_.review(trial);
  }
}

std::optional<SlotId> Dispatcher::slot_to_stock() const {
  const Pool& pool = scope_.head.pool;
  for (const auto& [attempts, slot] : scope_.placements.by_depth()) {
    if (attempts >= depth_) break;
    if (pool.takes_trials(pool.slot(slot).worker)) return slot;
  }
  return std::nullopt;
}

void Dispatcher::stock_slots() {
  const std::set<TrialId>& ready = roster_.ready();
  while (!ready.empty() && roster_.at(*ready.begin()).fresh() && scope_.budget.available()) {
    const std::optional<SlotId> slot = slot_to_stock();
    if (!slot) return;
    Trial& trial = roster_.at(*ready.begin());
    trial.start({*slot}, true);
    roster_.review(trial);
  }
}

void Dispatcher::ask() {
  Strategy& strategy = scope_.strategy;
  if (strategy.asking()) return;
  const std::int64_t in_line = std::ssize(roster_.ready()) + std::ssize(roster_.recovering());
  const std::int64_t most = strategy.learns() ? kMostAskedOfModel : kMostAsked;
  const std::int64_t stock =
      scope_.budget.available() ? (depth_ - 1) * std::ssize(scope_.placements.slots()) : 0;
  std::int64_t wanted = room(most + in_line) + stock - in_line;
  if (2 * wanted < stock || scope_.failures.hopeless())
    wanted = 0;  // few large questions cost less than many small
  // A job has its trial while it waits, and a used-up space is found out without waiting for room.
  if (wanted <= 0 && (scope_.rules.settings.is_job() || (roster_.samples() >= most_configs_ && in_line == 0)))
    wanted = 1;
  const std::int64_t count = std::clamp<std::int64_t>(wanted, 0, std::min(most, samples_left()));

  constexpr std::int64_t kFewSamples = 4;
  const std::int64_t samples = roster_.samples() + count;
  if (count > 0 && count == samples_left() && samples > kFewSamples && strategy.learns() &&
      !strategy.informed() && scope_.journal.first_time(Journal::Warning::blind_search)) {
    scope_.journal.note(
        Note::Kind::warning,
        fmt::format("all {} trials start before any has a result, so the search can learn nothing; "
                    "lower max_concurrent or raise num_samples",
                    samples));
  }
  strategy.ask(TrialId{roster_.size()}, count);
}

void Dispatcher::on_ended(const msg::Ended& ended) {
  if (scope_.strategy.learns() || scope_.rules.settings.scheduler.pauses())
    return;  // their choices would be stale
  if (scope_.rules.demand.nodes > 1 || scope_.rules.plan.keepable ||
      scope_.rules.settings.priority == Experiment::Priority::low)
    return;  // such a slot is one trial's alone
  if (ended.how == msg::Ended::How::finished) {
    constexpr double kWeight = 0.25;
    const Seconds seconds = std::max(ended.seconds, 1e-6);
    typical_attempt_ =
        typical_attempt_ == kForever ? seconds : typical_attempt_ + kWeight * (seconds - typical_attempt_);
    depth_ = std::clamp<std::int64_t>(static_cast<std::int64_t>(kStock / typical_attempt_), 1,
                                      std::min(kDeepest, 2 * depth_));
  } else {
    depth_ = 1;
  }
}

}  // namespace ratchet::core

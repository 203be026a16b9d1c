#include "core/dispatcher.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

/// A slot is stocked with about this much work, which lasts for several commits even on a slow disk.
constexpr Seconds kStock = 0.02;
constexpr std::int64_t kDeepest = 64;
/// One question asks for no more than this, so that the first trials start while the rest are chosen.
constexpr std::int64_t kMostAsked = 1024;
constexpr std::int64_t kMostAskedOfModel = 8;
/// From this many running trials on, a model chooses one in `kAheadShare` more before any slot is free.
constexpr std::int64_t kManyTrials = 32;
constexpr std::int64_t kAheadShare = 6;

/// A new head may take up both an attempt that had ended, and the one that was given its room.
bool is_overbooked(const Pool::Worker& worker) {
  return (worker.machine.max_trials > 0 && std::ssize(worker.slots) > worker.machine.max_trials) ||
         std::ranges::any_of(worker.free.amounts,
                             [](const Resources::Amount& amount) { return amount.size < 0; });
}

}  // namespace

void Dispatcher::dispatch(Award* award) {
  if (award != nullptr) depth_ = 1;  // A stocked slot would never come free for another experiment.
  const bool is_in_turn = is_sequential();
  if (is_in_turn && awaits_last_trial()) return;
  fill_slots(award);
  stock_slots();
  if (!searcher_.is_asking() && (!is_in_turn || placements_.empty())) ask(award);
}

/// Whether the choice of the next trial depends on the results so far.
bool Dispatcher::follows_results() const {
  return searcher_.learns() || scheduler_.pauses() || rules_.has_repeats() || rules_.settings.patience.trials;
}

/// Whether it runs one trial at a time, and what comes next depends on that trial's results.
bool Dispatcher::is_sequential() const {
  if (!follows_results()) return false;
  return rules_.settings.max_concurrent == 1 || placements_.concurrency() + pool_.room(rules_.demand, 2) == 1;
}

// The searcher and the scheduler hear all about one trial before the next is chosen, and the searcher is
// asked nothing while one runs. So no choice depends on timing.
bool Dispatcher::awaits_last_trial() {
  if (!placements_.empty() || searcher_.is_asking()) return true;
  if (trials_.in_line() > 0) return trials_.ready().empty();
  if (!failures_.empty() && searcher_.learns() && searcher_.is_informed()) return true;
  if (searcher_.owes_advice()) events_.ask(TrialId{trials_.size()}, 0);
  return searcher_.is_asking();
}

std::int64_t Dispatcher::ahead() const {
  const std::int64_t running = placements_.concurrency();
  return running >= kManyTrials && searcher_.learns() && appetite_.has_budget() ? running / kAheadShare : 0;
}

std::int64_t Dispatcher::room(const Award* award, std::int64_t limit) const {
  limit = appetite_.allowed(limit);
  if (limit == 0) return 0;
  return award != nullptr ? std::min<std::int64_t>(limit, std::ssize(award->places))
                          : pool_.room(rules_.demand, limit);
}

void Dispatcher::fill_slots(Award* award) {
  const std::set<TrialId>& ready = trials_.ready();
  std::set<TrialId> passed_over;
  const auto is_untried = [&](TrialId id) { return !passed_over.contains(id); };
  while (room(award, 1) > 0) {
    const auto next = std::ranges::find_if(ready, is_untried);
    // A trial that was chosen ahead of need does not overtake the paused ones.
    if (next != ready.end() && ahead() > 0 && trials_.at(*next).is_fresh() && resume_one()) continue;
    if (next == ready.end()) {
      if (!resume_one() && (!passed_over.empty() || !repeat_one())) break;
    } else if (const std::optional<NodeSlots> slots = slots_for(trials_.at(*next), award)) {
      start(trials_.at(*next), *slots, false);
    } else {
      passed_over.insert(*next);
    }
  }
  passed_over_ = std::ssize(passed_over);
}

bool Dispatcher::may_kill_workers(const Trial& trial) const {
  constexpr std::int64_t kFewestStrikes = 3;
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial.id());
  return trial.record().strikes >= kFewestStrikes &&
         !(trial.is<Trial::Placed>() && checkpoint != nullptr && checkpoint->attempt == trial.attempt().id());
}

// A retry goes to another worker if one has room, and the last retry waits for that. Trials that keep
// vanishing with their workers are kept apart, so that the one that is to blame takes no other with it.
std::optional<NodeSlots> Dispatcher::slots_for(const Trial& trial, Award* award) {
  std::set<WorkerId> shunned;
  if (may_kill_workers(trial)) {
    for (const TrialId id : placements_.trials()) {
      if (!may_kill_workers(trials_.at(id))) continue;
      for (const WorkerId worker : trials_.at(id).attempt().workers()) shunned.insert(worker);
    }
  }
  if (std::set<WorkerId> failed = health_.failed_on(trial.id()); !failed.empty()) {
    failed.insert(shunned.begin(), shunned.end());
    if (pool_.has_others(rules_.demand, failed)) {  // Of those, one that is not failing too is better.
      std::set<WorkerId> doubtful = health_.unproven();
      doubtful.insert(failed.begin(), failed.end());
      if (pool_.has_others(rules_.demand, doubtful)) failed = std::move(doubtful);
    }
    if (std::optional<NodeSlots> slots = take_slots(award, failed)) return slots;
    const bool may_be_last = trial.possible_failures() >= rules_.settings.max_failures ||
                             trial.record().strikes > 0 || health_.is_forgiven(trial.id());
    if (may_be_last && pool_.has_others(rules_.demand, failed)) return std::nullopt;
  }
  if (std::set<WorkerId> failing = health_.failing_unchecked();
      !failing.empty() && trial.is_fresh() && pool_.has_others(rules_.demand, health_.unproven()))
    shunned.merge(failing);
  return take_slots(award, shunned);
}

std::optional<NodeSlots> Dispatcher::take_slots(Award* award, const std::set<WorkerId>& shunned) {
  if (award == nullptr) {
    NodeSlots slots = new_slots(tokens_, rules_.demand);
    return pool_.acquire(slots, rules_.demand, shunned) ? std::optional(std::move(slots)) : std::nullopt;
  }
  const auto is_shunned = [&](SlotId slot) { return shunned.contains(pool_.slot(slot).worker); };
  const auto place = std::find_if(award->places.rbegin(), award->places.rend(), [&](const NodeSlots& slots) {
    return std::ranges::none_of(slots, is_shunned);
  });
  if (place == award->places.rend()) return std::nullopt;
  NodeSlots slots = std::move(*place);
  award->places.erase(std::next(place).base());
  return slots;
}

bool Dispatcher::resume_one() {
  std::optional<TrialId> id = scheduler_.paused_to_resume();
  if (!id && appetite_.samples_left() == 0) id = scheduler_.paused_to_finish();
  if (!id || !trials_.at(*id).is<Trial::Paused>()) return false;
  lifecycle_.resume(trials_.at(*id));
  reviewer_.review(trials_.at(*id));
  return true;
}

bool Dispatcher::repeat_one() {
  const std::optional<TrialId> first = searcher_.is_choosing() ? std::nullopt : appetite_.next_repeat();
  if (first) reviewer_.review(lifecycle_.create_repeat(*first));
  return first.has_value();
}

void Dispatcher::start(Trial& trial, const NodeSlots& slots, bool waits) {
  starter_.start(trial, slots, waits);
  reviewer_.review(trial);
}

std::optional<SlotId> Dispatcher::slot_to_stock() const {
  for (const auto& [attempts, slot] : placements_.by_depth()) {
    if (attempts >= depth_) break;
    const WorkerId worker = pool_.slot(slot).worker;
    if (pool_.takes_trials(worker) && !is_overbooked(pool_.worker(worker))) return slot;
  }
  return std::nullopt;
}

void Dispatcher::stock_slots() {
  const std::set<TrialId>& ready = trials_.ready();
  while (!ready.empty() && trials_.at(*ready.begin()).is_fresh() && appetite_.has_budget()) {
    const std::optional<SlotId> slot = slot_to_stock();
    if (!slot) return;
    start(trials_.at(*ready.begin()), {*slot}, true);
  }
}

void Dispatcher::ask(const Award* award) {
  // A few new trials may take the slots that others refuse. More would only feed a sick worker.
  constexpr std::int64_t kMostOvertaken = 2;
  const std::int64_t in_line = trials_.in_line() - std::min(passed_over_, kMostOvertaken);
  const std::int64_t most = searcher_.learns() ? std::max(kMostAskedOfModel, ahead() / 2) : kMostAsked;
  const std::int64_t stock = appetite_.has_budget() ? (depth_ - 1) * std::ssize(placements_.slots()) : 0;
  std::int64_t wanted = room(award, most + in_line) + stock + ahead() - in_line;
  // A few large questions cost less than many small ones.
  if (2 * wanted < stock || 4 * wanted < ahead() || appetite_.is_hopeless()) wanted = 0;
  // A job has its trial while it waits, and a used-up space is found out without waiting for room.
  if (wanted <= 0 && (rules_.settings.is_job() || (appetite_.configs_left() == 0 && in_line == 0)))
    wanted = 1;
  const std::int64_t count = std::clamp<std::int64_t>(
      wanted, 0, std::min({most, appetite_.samples_left(), scheduler_.trials_wanted()}));

  constexpr std::int64_t kFewSamples = 4;
  const std::int64_t samples = trials_.samples() + count;
  if (count > 0 && count == appetite_.samples_left() && samples > kFewSamples && searcher_.learns() &&
      !searcher_.is_informed() && journal_.first_time(Journal::Warning::blind_search)) {
    journal_.note(Note::Kind::warning,
                  fmt::format("all {} trials start before any has a result, so the search can learn nothing; "
                              "lower max_concurrent or raise num_samples",
                              samples));
  }
  events_.ask(TrialId{trials_.size()}, count, std::max<std::int64_t>(3 * ahead(), 1));
}

void Dispatcher::on_ended(const msg::Ended& ended) {
  // Their choices would be stale by the time that a stocked trial starts.
  if (follows_results()) return;
  // Such a slot belongs to one trial alone.
  if (rules_.demand.nodes > 1 || rules_.plan.keepable || rules_.is_low_priority()) return;
  if (ended.how != msg::Ended::How::finished) {
    depth_ = 1;
    return;
  }
  constexpr double kWeight = 0.25;
  const Seconds seconds = std::max(ended.seconds, 1e-6);
  typical_attempt_ =
      typical_attempt_ == kForever ? seconds : typical_attempt_ + kWeight * (seconds - typical_attempt_);
  depth_ = std::clamp<std::int64_t>(static_cast<std::int64_t>(kStock / typical_attempt_), 1,
                                    std::min(kDeepest, 2 * depth_));
}

}  // namespace ratchet::core

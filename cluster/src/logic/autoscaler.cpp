#include "logic/autoscaler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace ratchet::logic {
namespace {

using Offer = Autoscaler::Offer;
using Kind = Autoscaler::Order::Kind;

constexpr double kLaunchesAtLeast = 5;
constexpr std::int64_t kStopsAtOnce = 16;
/// Demand dips between trials, and a place in an engine's queue is not given up for that.
constexpr Seconds kSettling = 3;
/// An engine may take this long to list what it has just started.
constexpr Seconds kListLag = 10;
constexpr Seconds kShortestListPause = 0.5;
constexpr Seconds kLongestListPause = 30;

double real(std::int64_t number) { return static_cast<double>(number); }

/// The part of a need that can be judged against what is known of the cluster's workers.
Resources known_part(Resources need, const Offer& offer) {
  std::erase_if(need.amounts, [&](const Resources::Amount& amount) {
    return !offer.seen && !offer.resources.lists(amount.name);
  });
  return need;
}

/// Why such trials could never run here. Empty if they might.
std::string misfit(const Demand& demand, const Autoscaler::Policy& policy) {
  const Offer& offer = policy.offer;
  if (offer.spot && !demand.spot) return "the cluster has only spot workers";
  if (demand.nodes > policy.max_workers) return fmt::format("max_workers is {}", policy.max_workers);
  const Resources missing = offer.resources.shortfall(known_part(demand.each, offer));
  if (missing.amounts.empty()) return {};
  const std::string& name = missing.amounts.front().name;
  return fmt::format("the cluster's workers have too few {}{}, {:g} each", unit_of(name),
                     name == kMemory ? "" : "s", real(offer.resources.total(name)) / kWhole);
}

std::int64_t trials_per_worker(const Resources& need, const Offer& offer) {
  return known_part(need, offer) == need ? offer.resources.how_many(need) : 1;
}

}  // namespace

void Autoscaler::Backoff::fail(Seconds now) {
  failed_at = now;
  until = now + std::min(std::exp2(failures++), kLongestBackoff);
}

Autoscaler::Autoscaler(Policy policy, std::function<std::string()> new_name)
    : policy_(std::move(policy)), new_name_(std::move(new_name)) {}

std::vector<Autoscaler::Order> Autoscaler::decide(Seconds now, const std::vector<Need>& needs,
                                                  const Workers& workers) {
  now_ = now;
  for (auto& [name, record] : records_) {
    const auto worker = workers.find(name);
    observe(name, record, worker == workers.end() ? nullptr : &worker->second);
  }
  std::vector<Order> orders;
  if (has_listed_) {
    const std::int64_t target = wanted(needs, workers);
    const std::int64_t supply = count(Phase::starting) + count(Phase::awaited) + count(Phase::working);
    grow(target - supply, orders);
    cancel_pending(supply - target);
    retire_idle(count(Phase::working) - target, workers, orders);
  }
  stop_unwanted(orders);
  list_if_due(orders);
  return orders;
}

void Autoscaler::enter(Record& record, Phase phase, Seconds patience) {
  record.phase = phase;
  record.since = changed_at_ = now_;
  record.give_up_at = now_ + patience;
}

void Autoscaler::fail_launch(const Record& record, std::string reason) {
  launch_problem_ = std::move(reason);
  // Launches that went out together fail together, and count once.
  if (record.asked_at > launches_.failed_at) launches_.fail(now_);
}

void Autoscaler::give_up(const std::string& name, Record& record, const std::string& how) {
  if (record.phase == Phase::awaited && !record.adopted) {
    const std::string detail = record.seen ? record.seen->detail : std::string();
    fail_launch(record, fmt::format("{} {}{}{}", name, how, detail.empty() ? "" : ": ", detail));
  }
  enter(record, Phase::unwanted);
}

void Autoscaler::observe(const std::string& name, Record& record, const Worker* worker) {
  if (worker != nullptr && (record.phase == Phase::awaited || record.phase == Phase::absent)) {
    if (record.phase == Phase::awaited) {
      launches_ = {};
      launch_problem_.clear();
      joined_at_ = now_;
    }
    policy_.offer.resources.widen(worker->offer.resources);
    policy_.offer.spot = worker->offer.spot;
    policy_.offer.seen = true;
    enter(record, Phase::working);
    record.busy_at = now_;
  }
  if (record.phase == Phase::working) {
    if (worker == nullptr) return enter(record, Phase::absent, kReturnTimeout);
    if (worker->busy) record.busy_at = now_;
    if (worker->leaving) enter(record, Phase::leaving);
  }
  if ((record.phase == Phase::leaving && worker == nullptr) || now_ >= record.give_up_at)
    give_up(name, record, "ran, but its worker never joined");
}

std::int64_t Autoscaler::count(Phase phase) const {
  return std::count_if(records_.begin(), records_.end(),
                       [phase](const auto& entry) { return entry.second.phase == phase; });
}

std::int64_t Autoscaler::wanted(const std::vector<Need>& needs, const Workers& workers) {
  double for_needs = 0;
  size_problem_.clear();
  for (const Need& need : needs) {
    if (need.trials <= 0) continue;
    if (std::string why = misfit(need.demand, policy_); !why.empty()) {
      size_problem_ = std::move(why);
      continue;
    }
    const double nodes = real(need.demand.nodes);
    const double share = real(need.trials) * nodes / real(trials_per_worker(need.demand.each, policy_.offer));
    for_needs += nodes > 1 ? std::max(share, nodes) : share;
  }
  if (for_needs > 0) size_problem_.clear();
  const auto waiting =
      static_cast<std::int64_t>(std::ceil(std::min(for_needs, real(policy_.max_workers)) - 1e-9));
  std::int64_t staying = 0;
  std::int64_t leaving = 0;
  for (const auto& [name, worker] : workers) {
    if (worker.busy && records_.contains(name)) ++(worker.leaving ? leaving : staying);
  }
  // The trials of a worker with a notice are about to need another, and may be among the needs already.
  const std::int64_t total = staying + std::max(waiting, leaving);
  return std::clamp(total, policy_.min_workers, policy_.max_workers);
}

void Autoscaler::grow(std::int64_t shortfall, std::vector<Order>& orders) {
  if (now_ < launches_.until) return;
  const std::int64_t launching = count(Phase::starting) + count(Phase::awaited);
  const std::int64_t working = count(Phase::working);
  // What may return, or will not stop, still costs money.
  std::int64_t held = launching + working + count(Phase::absent);
  for (const auto& [name, record] : records_) held += record.stops.failures > 0 ? 1 : 0;
  const auto at_once = static_cast<std::int64_t>(std::min(
      std::max(kLaunchesAtLeast, policy_.upscaling_speed * real(working)), real(policy_.max_workers)));
  for (auto left = std::min({shortfall, at_once - launching, policy_.max_workers - held}); left > 0; --left) {
    const auto [entry, added] = records_.try_emplace(new_name_(), Record{.asked_at = now_});
    if (added) orders.push_back({Kind::start, entry->first});
  }
}

void Autoscaler::cancel_pending(std::int64_t surplus) {
  surplus_since_ = surplus > 0 ? std::min(surplus_since_, now_) : kForever;
  if (now_ < surplus_since_ + kSettling) return;
  // One that runs is about to join, and may be an earlier head's, with trials in hand.
  std::multimap<Seconds, Record*, std::greater<>> newest_first;
  for (auto& [name, record] : records_) {
    if (record.is_pending()) newest_first.emplace(record.asked_at, &record);
  }
  for (const auto& [asked_at, record] : newest_first) {
    if (surplus-- > 0) enter(*record, Phase::unwanted);
  }
}

void Autoscaler::retire_idle(std::int64_t surplus, const Workers& workers, std::vector<Order>& orders) {
  for (auto& [name, record] : records_) {
    if (surplus <= 0) return;
    if (record.phase != Phase::working || workers.at(name).busy) continue;
    if (now_ < record.busy_at + policy_.idle_timeout) continue;
    enter(record, Phase::leaving, kReturnTimeout);
    orders.push_back({Kind::retire, name});
    --surplus;
  }
}

void Autoscaler::stop_unwanted(std::vector<Order>& orders) {
  std::int64_t stopping = count(Phase::stopping);
  for (auto& [name, record] : records_) {
    if (record.phase != Phase::unwanted || now_ < record.stops.until || stopping >= kStopsAtOnce) continue;
    record.phase = Phase::stopping;
    orders.push_back({Kind::stop, name});
    ++stopping;
  }
}

// Often just after a change, and seldom otherwise: the engine has other users.
void Autoscaler::list_if_due(std::vector<Order>& orders) {
  const bool waiting = count(Phase::awaited) + count(Phase::absent) > 0;
  const Seconds pause = waiting ? std::clamp((now_ - changed_at_) / 4, kShortestListPause, kLongestListPause)
                                : kLongestListPause;
  if (listing_ || now_ < lists_.until || (lists_.failures == 0 && now_ < list_began_at_ + pause)) return;
  listing_ = true;
  list_began_at_ = now_;
  orders.push_back({Kind::list, {}});
}

void Autoscaler::on_listed(const std::vector<Instance>& instances) {
  std::map<std::string, const Instance*> listed;
  for (const Instance& instance : instances) {
    listed[instance.name] = &instance;
    const Phase phase = has_listed_ ? Phase::unwanted : Phase::awaited;
    records_.try_emplace(instance.name, Record{.phase = phase, .since = -kForever, .adopted = true});
  }
  for (auto& [name, record] : records_) {
    // While a worker is in the pool, the pool knows better than the engine.
    if (record.phase != Phase::awaited && record.phase != Phase::absent) continue;
    if (record.since < list_began_at_) review(name, record, listed[name]);
  }
  listing_ = false;
  has_listed_ = true;
  lists_ = {};
  list_problem_.clear();
}

void Autoscaler::review(const std::string& name, Record& record, const Instance* instance) {
  if (instance != nullptr) {
    record.seen = *instance;
    record.seen_at = list_began_at_;
  } else if (record.phase == Phase::awaited && !record.seen && list_began_at_ < record.since + kListLag) {
    return;
  }
  if (instance == nullptr || instance->state == Instance::State::ended)
    return give_up(name, record, "ended before its worker joined");
  if (instance->state == Instance::State::running)
    record.give_up_at = std::min(record.give_up_at, now_ + (record.adopted ? kReturnTimeout : kJoinTimeout));
}

void Autoscaler::on_started(const std::string& name) { enter(records_.at(name), Phase::awaited); }

void Autoscaler::on_stopped(const std::string& name) { records_.erase(name); }

void Autoscaler::on_failed(const Order& order, const std::string& reason) {
  if (order.kind == Kind::list) {
    listing_ = false;
    lists_.fail(now_);
    list_problem_ = "cannot list the cluster's workers: " + reason;
    return;
  }
  Record& record = records_.at(order.name);
  if (order.kind == Kind::start) {
    fail_launch(record, "cannot start a worker: " + reason);
  } else {
    record.stops.fail(now_);
  }
  record.phase = Phase::unwanted;
}

bool Autoscaler::is_starting_any() const {
  return std::ranges::any_of(records_,
                             [](const auto& entry) { return entry.second.phase <= Phase::awaited; });
}

std::string Autoscaler::problem() const {
  if (!list_problem_.empty()) return list_problem_;
  if (now_ < launches_.until) return launch_problem_;
  // Once a worker has joined, what held up the others may be over.
  for (const auto& [name, record] : records_) {
    if (record.is_pending() && !record.seen->detail.empty() && record.seen_at >= joined_at_)
      return "a worker is pending: " + record.seen->detail;
  }
  return size_problem_.empty() ? launch_problem_ : size_problem_;
}

std::vector<std::string> Autoscaler::names() const {
  std::vector<std::string> all;
  all.reserve(records_.size());
  for (const auto& [name, record] : records_) all.push_back(name);
  return all;
}

}  // namespace ratchet::logic

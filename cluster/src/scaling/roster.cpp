#include "scaling/roster.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ratchet::scaling {
namespace {

using Kind = Order::Kind;

constexpr std::int64_t kStopsAtOnce = 16;
/// An engine may take this long to list what it has just started.
constexpr Seconds kListLag = 10;
constexpr Seconds kShortestListPause = 0.5;
constexpr Seconds kLongestListPause = 30;

}  // namespace

void Roster::enter(Machine& machine, Phase phase, Seconds patience) {
  if (machine.is_queued()) machine.paid_until = now_;
  machine.phase = phase;
  machine.since = changed_at_ = now_;
  machine.give_up_at = now_ + patience;
}

Roster::Machine* Roster::launch(const std::string& name, const Source& source, bool is_probe) {
  const WorkerType& type = *catalogue_.find(source.type);
  const auto [entry, added] = machines_.try_emplace(name, Machine{.request = {source, type.spot, now_},
                                                                  .price = type.price,
                                                                  .is_probe = is_probe,
                                                                  .paid_until = now_});
  return added ? &entry->second : nullptr;
}

void Roster::give_up(const std::string& name, Machine& machine, const std::string& how) {
  if (machine.phase == Phase::awaited && !machine.adopted) {
    const std::string detail = machine.seen ? machine.seen->detail : std::string();
    sources_.on_failed(
        machine.request, now_,
        machine.is_probe ? "" : fmt::format("{} {}{}{}", name, how, detail.empty() ? "" : ": ", detail));
  }
  enter(machine, Phase::unwanted);
}

void Roster::observe(Seconds now, const Workers& workers) {
  now_ = now;
  for (auto& [name, machine] : machines_) {
    const auto worker = workers.find(name);
    follow(name, machine, worker == workers.end() ? nullptr : &worker->second);
  }
}

void Roster::welcome(Machine& machine, const Worker& worker) {
  if (machine.phase == Phase::awaited) joined_at_ = now_;
  if (machine.phase == Phase::awaited && !machine.adopted) {
    if (machine.queued_at > -kForever)
      machine.request.asked_at = std::max(machine.queued_at, sources_.spot_failed_at());
    sources_.on_joined(machine.request, now_);
    constexpr double kMemory = 0.8;
    change_over_ = std::max(now_ - machine.request.asked_at, kMemory * change_over_.value_or(0));
    if (machine.request.spot) machine.young_until = now_ + std::max(60.0, 2 * *change_over_);
  }
  if (machine.adopted && !worker.source.type.empty()) machine.request.source = worker.source;
  for (WorkerType& type : catalogue_.types) {
    if (type.name != machine.request.source.type) continue;
    type.resources.widen(worker.resources);
    type.seen = true;
    machine.request.spot = type.spot;
  }
  if (machine.is_queued()) machine.paid_until = std::max(machine.paid_until, machine.queued_at);
  machine.seen.reset();
  enter(machine, Phase::working);
  if (machine.busy_at > -kForever) machine.busy_at = now_;
}

void Roster::follow(const std::string& name, Machine& machine, const Worker* worker) {
  if (worker != nullptr && (machine.phase == Phase::awaited || machine.phase == Phase::absent))
    welcome(machine, *worker);
  if (machine.phase == Phase::working && machine.young_until > -kForever) {
    const bool is_lost = worker == nullptr || worker->has_notice;
    const bool is_young = now_ < machine.young_until;
    if (is_lost && is_young) sources_.on_short_life(machine.request, now_);
    if (!is_young) sources_.on_long_life(machine.request);
    if (is_lost || !is_young) machine.young_until = -kForever;
  }
  if (machine.phase == Phase::working || machine.phase == Phase::draining) {
    if (worker == nullptr) return enter(machine, Phase::absent, kReturnTimeout);
    if (worker->busy) machine.busy_at = now_;
    if (worker->is_closed && machine.phase == Phase::working) enter(machine, Phase::draining);
    machine.is_doomed = worker->has_notice;
    if (worker->has_notice) enter(machine, Phase::leaving);
  }
  if ((machine.phase == Phase::leaving && worker == nullptr) || now_ >= machine.give_up_at)
    give_up(name, machine, "ran, but its worker never joined");
}

void Roster::tend(const Workers& workers, std::vector<Order>& orders) {
  auto stopping =
      std::ranges::count(machines_, Phase::stopping, [](const auto& entry) { return entry.second.phase; });
  for (auto& [name, machine] : machines_) {
    if (machine.phase == Phase::draining && !workers.at(name).busy) {
      enter(machine, Phase::leaving, kReturnTimeout);
      orders.push_back({Kind::retire, name});
    }
    if (machine.phase != Phase::unwanted || now_ < machine.stops.until || stopping >= kStopsAtOnce) continue;
    machine.phase = Phase::stopping;
    orders.push_back({Kind::stop, name});
    ++stopping;
  }
  list_if_due(orders);
}

// Often just after a change, and seldom otherwise: the engine has other users.
void Roster::list_if_due(std::vector<Order>& orders) {
  const bool waiting = std::ranges::any_of(machines_, [](const auto& entry) {
    return entry.second.phase == Phase::awaited || entry.second.phase == Phase::absent;
  });
  const Seconds pause = waiting ? std::clamp((now_ - changed_at_) / 4, kShortestListPause, kLongestListPause)
                                : kLongestListPause;
  if (listing_ || now_ < lists_.until || (lists_.failures == 0 && now_ < list_began_at_ + pause)) return;
  listing_ = true;
  list_began_at_ = now_;
  orders.push_back({Kind::list});
}

// Those in the first list are adopted, and strangers in a later one are stopped.
void Roster::adopt(const std::string& name) {
  const auto known = earlier_.extract(name);
  const WorkerType& first = catalogue_.types.front();
  const Rental rental = known ? known.mapped() : Rental{{first.name, first.zones.front()}, first.price, now_};
  const WorkerType* type = catalogue_.find(rental.source.type);
  machines_[name] = {.request = {rental.source, type != nullptr && type->spot, now_},
                     .price = rental.price,
                     .adopted = true,
                     .phase = has_listed_ ? Phase::unwanted : Phase::awaited,
                     .since = -kForever,
                     .paid_until = std::min(rental.paid_until, now_)};
}

// An engine may not list these yet, so each is stopped by its name.
void Roster::adopt_unlisted() {
  while (!earlier_.empty()) {
    const auto [name, rental] = *earlier_.begin();
    adopt(name);
    Machine& machine = machines_.at(name);
    const Seconds unpaid = std::min(rental.released_at, now_) - machine.paid_until;
    machine.paid_until = now_ - std::clamp(unpaid, 0.0, head_timeout_);
    machine.phase = Phase::unwanted;
  }
}

void Roster::on_listed(const std::vector<Instance>& instances) {
  std::map<std::string, const Instance*> listed;
  for (const Instance& instance : instances) {
    listed[instance.name] = &instance;
    if (!machines_.contains(instance.name)) adopt(instance.name);
    // Its worker has outlived the last head by `head_timeout` at most.
    Machine& machine = machines_.at(instance.name);
    if (!has_listed_ && instance.state == Instance::State::ended)
      machine.paid_until = std::max(machine.paid_until, now_ - head_timeout_);
  }
  adopt_unlisted();
  for (auto& [name, machine] : machines_) {
    // While a worker is in the pool, the pool knows better than the engine.
    if (machine.phase != Phase::awaited && machine.phase != Phase::absent) continue;
    if (machine.since < list_began_at_) review(name, machine, listed[name]);
  }
  listing_ = false;
  has_listed_ = true;
  lists_ = {};
  list_problem_.clear();
}

void Roster::review(const std::string& name, Machine& machine, const Instance* instance) {
  if (instance != nullptr) {
    machine.seen = *instance;
    machine.seen_at = list_began_at_;
  } else if (machine.phase == Phase::awaited && !machine.seen && list_began_at_ < machine.since + kListLag) {
    return;
  }
  machine.is_doomed = instance != nullptr && instance->state == Instance::State::ended;
  if (instance == nullptr || machine.is_doomed)
    return give_up(name, machine, "ended before its worker joined");
  if (machine.is_queued()) {
    machine.paid_until = machine.queued_at = now_;
    sources_.on_queued(machine.request, now_);
  }
  if (instance->state == Instance::State::running)
    machine.give_up_at =
        std::min(machine.give_up_at, now_ + (machine.adopted ? kReturnTimeout : kJoinTimeout));
}

void Roster::on_stopped(const std::string& name) {
  final_charges_.push_back({name, settle(machines_.at(name))});
  machines_.erase(name);
}

void Roster::on_failed(const Order& order, const std::string& reason, bool had_machine) {
  if (order.kind == Kind::list) {
    listing_ = false;
    lists_.fail(now_);
    list_problem_ = "cannot list the cluster's workers: " + reason;
    return;
  }
  Machine& machine = machines_.at(order.name);
  if (order.kind == Kind::start) {
    sources_.on_failed(machine.request, now_, machine.is_probe ? "" : "cannot start a worker: " + reason);
    if (!had_machine) machine.price = 0;
  } else {
    machine.stops.fail(now_);
  }
  machine.phase = Phase::unwanted;
}

std::string Roster::pending_reason() const {
  for (const auto& [name, machine] : machines_) {
    if (machine.is_pending() && !machine.is_probe && !machine.seen->detail.empty() &&
        machine.seen_at >= joined_at_)
      return machine.seen->detail;
  }
  return {};
}

Rentals Roster::rentals() const {
  Rentals all = earlier_;
  for (const auto& [name, machine] : machines_)
    all[name] = {machine.request.source, machine.price, machine.is_queued() ? kForever : machine.paid_until};
  return all;
}

double Roster::settle(Machine& machine) const {
  return machine.price * std::max(0.0, now_ - std::exchange(machine.paid_until, now_)) / kHour;
}

std::vector<Charge> Roster::take_charges(Seconds now) {
  now_ = now;
  std::vector<Charge> charges = std::exchange(final_charges_, {});
  for (auto& [name, machine] : machines_) {
    if (machine.price == 0 || machine.is_queued()) continue;
    charges.push_back(
        machine.phase == Phase::starting
            ? Charge{name, 0, machine.price * (now_ - machine.paid_until) / kHour, machine.price}
            : Charge{name, settle(machine), 0, machine.price});
  }
  return charges;
}

std::vector<Charge> Roster::close(Seconds now, const std::set<std::string>& left) {
  now_ = now;
  adopt_unlisted();
  for (const auto& [name, rental] : rentals()) {
    Machine& machine = machines_.at(name);
    if (machine.is_queued()) machine.price = 0;
    if (!left.contains(name)) on_stopped(name);
  }
  return take_charges(now);
}

}  // namespace ratchet::scaling

#include "core/pool.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

bool is_open(const Pool::Worker& worker) {
  return worker.availability == msg::Availability::open && !worker.eviction && !worker.retired &&
         worker.health == Health::active;
}

/// What may be granted on a machine. `--workers N` promises room for one trial each, whatever the core count.
Resources capacity_of(const msg::Machine& machine) {
  if (!machine.local || machine.max_trials != 1) return machine.resources;
  Resources capacity = machine.resources.without(kCpu);
  capacity.amounts.push_back({std::string(kCpu), std::numeric_limits<Milli>::max() / 2});
  return capacity;
}

std::int64_t room_on(const Pool::Worker& worker, const Resources& need, bool may_use_spot) {
  constexpr std::int64_t kMostTrials = 1 << 20;  // so that the sum over all workers cannot overflow
  if (!is_open(worker) || worker.reserved || (worker.machine.spot && !may_use_spot)) return 0;
  const std::int64_t most = worker.machine.max_trials;
  const std::int64_t places =
      (most > 0 ? std::min(most, kMostTrials) : kMostTrials) - std::ssize(worker.slots);
  return std::clamp<std::int64_t>(places, 0, worker.free.how_many(need));
}

std::int64_t room_on(const Pool::Worker& worker, const Demand& demand) {
  return room_on(worker, demand.each, demand.spot);
}

std::int64_t lowest_free(const std::multiset<std::int64_t>& taken) {
  std::int64_t number = 0;
  for (auto next = taken.begin(); next != taken.end() && *next <= number; ++next) number = *next + 1;
  return number;
}

double in_units(Milli size) { return static_cast<double>(size) / kWhole; }

std::string in_words(const Resources::Amount& amount) {
  return fmt::format("{:g} {}{}", in_units(amount.size), unit_of(amount.name),
                     amount.size > kWhole && amount.name != kMemory ? "s" : "");
}

/// Why no one worker has all of `need`. `largest` has the most of each resource that any worker has.
std::string lack_of(const Resources& need, const Resources& largest) {
  // The scarcer resources come later in the list, and are the likelier cause.
  for (auto next = need.amounts.rbegin(); next != need.amounts.rend(); ++next) {
    const Resources::Amount& amount = *next;
    if (largest.fits({{amount}})) continue;
    const Milli most = largest.total(amount.name);
    if (most == 0 && amount.name != kCpu)
      return fmt::format("needs {}, but no worker has a {}; use --set resources.{}=0 or add a worker",
                         in_words(amount), unit_of(amount.name), amount.name);
    return fmt::format("needs {}, but the largest worker has {:g}; lower resources.{} or add a worker",
                       in_words(amount), in_units(most), amount.name);
  }
  std::string all;
  for (const Resources::Amount& amount : need.amounts) all += (all.empty() ? "" : " and ") + in_words(amount);
  return fmt::format("needs {}, but no worker has {}; lower resources or add a worker", all,
                     need.amounts.size() == 2 ? "both" : "all of that");
}

}  // namespace

bool suits(const Demand& demand, const msg::Machine& machine) {
  return (demand.spot || !machine.spot) && capacity_of(machine).fits(demand.each);
}

std::optional<std::string> misfit(const Demand& demand, const std::vector<const msg::Machine*>& machines) {
  Resources largest;
  std::int64_t suited = 0;
  bool only_spot_suits = false;
  for (const msg::Machine* machine : machines) {
    if (suits(demand, *machine) && ++suited == demand.nodes) return std::nullopt;
    only_spot_suits = only_spot_suits || suits({demand.each}, *machine);
    largest.widen(machine->resources);
  }
  if (suited > 0)
    return fmt::format("needs {} workers at once, but only {} can run it; lower nodes or add workers",
                       demand.nodes, suited);
  if (only_spot_suits)
    return "may not use spot workers, and no other can run it; set `spot: true` or add a worker that is not "
           "spot";
  return lack_of(demand.each, largest);
}

void Pool::Ranking::enter(WorkerId id, std::int64_t places) {
  if (places > 0 && workers.emplace(-places, id).second) room += places;
}

void Pool::Ranking::leave(WorkerId id, std::int64_t places) {
  if (workers.erase({-places, id}) > 0) room -= places;
}

template <class Change>
void Pool::change(WorkerId id, const Change& apply) {
  Worker& worker = workers_.at(id);
  for (auto& [demand, ranked] : rankings_) ranked.leave(id, room_on(worker, demand));
  apply(worker);
  for (auto& [demand, ranked] : rankings_) ranked.enter(id, room_on(worker, demand));
}

const Pool::Ranking& Pool::ranking(const Demand& demand) const {
  const auto [found, added] = rankings_.try_emplace(demand);
  if (added) {
    for (const auto& [id, worker] : workers_) found->second.enter(id, room_on(worker, demand));
  }
  return found->second;
}

void Pool::add(WorkerId id, std::string name, msg::Machine machine) {
  names_.insert(name);
  for (const Resources::Amount& amount : machine.resources.amounts) totals_[amount.name] += amount.size;
  workers_[id] = {.name = std::move(name), .machine = std::move(machine)};
  change(id, [](Worker& worker) { worker.free = capacity_of(worker.machine); });
}

void Pool::remove(WorkerId id) {
  set_availability(id, msg::Availability::leaving);
  const Worker& worker = workers_.at(id);
  names_.erase(worker.name);
  for (const Resources::Amount& amount : worker.machine.resources.amounts)
    totals_[amount.name] -= amount.size;
  workers_.erase(id);
}

void Pool::set_availability(WorkerId id, msg::Availability availability) {
  change(id, [&](Worker& worker) { worker.availability = availability; });
}

void Pool::mark_evicted(WorkerId id, msg::Evict order) {
  change(id, [&](Worker& worker) { worker.eviction = order; });
}

void Pool::retire(WorkerId id) {
  change(id, [](Worker& worker) { worker.retired = true; });
}

void Pool::set_health(WorkerId id, Health health, std::string reason) {
  change(id, [&](Worker& worker) {
    worker.health = health;
    worker.reason = std::move(reason);
  });
}

void Pool::set_reserved(WorkerId id, bool reserved) {
  change(id, [&](Worker& worker) { worker.reserved = reserved; });
}

double Pool::share_of(const Demand& demand) const {
  double share = 0;
  for (const auto& [name, total] : totals_)
    share = std::max(share, in_units(demand.each.total(name)) / in_units(std::max<Milli>(total, 1)));
  return share;
}

bool Pool::takes_trials(WorkerId id) const { return is_open(workers_.at(id)); }

std::int64_t Pool::room(const Demand& demand, std::int64_t limit) const {
  const Ranking& ranked = ranking(demand);
  return std::ssize(ranked.workers) < demand.nodes ? 0 : std::min(ranked.room / demand.nodes, limit);
}

bool Pool::acquire(const NodeSlots& slots, const Demand& demand, const std::set<WorkerId>& shunned) {
  const Ranking& ranked = ranking(demand);
  std::vector<Slot> chosen;
  for (auto next = ranked.workers.begin(); chosen.size() < slots.size(); ++next) {
    if (next == ranked.workers.end()) return false;
    if (!shunned.contains(next->second))
      chosen.push_back({next->second, workers_.at(next->second).free.grant(demand.each)});
  }
  for (std::size_t node = 0; node < slots.size(); ++node) adopt(slots[node], std::move(chosen[node]));
  return true;
}

bool Pool::has_others(const Demand& demand, const std::set<WorkerId>& shunned) const {
  return expects_more_ || demand.nodes <= std::ranges::count_if(workers_, [&](const auto& entry) {
                            return !shunned.contains(entry.first) && is_open(entry.second) &&
                                   suits(demand, entry.second.machine);
                          });
}

bool Pool::fits(const Slot& slot) const { return room_on(workers_.at(slot.worker), slot.granted, true) > 0; }

void Pool::adopt(SlotId id, Slot slot) {
  change(slot.worker, [&](Worker& worker) {
    if (!slot.number) slot.number = lowest_free(worker.slots);
    worker.slots.insert(*slot.number);
    worker.free.take(slot.granted);
  });
  slots_[id] = std::move(slot);
}

void Pool::release(SlotId id) {
  const Slot& slot = slots_.at(id);
  change(slot.worker, [&](Worker& worker) {
    worker.slots.extract(slot.number.value_or(0));
    worker.free.give_back(slot.granted);
  });
  slots_.erase(id);
}

}  // namespace ratchet::core

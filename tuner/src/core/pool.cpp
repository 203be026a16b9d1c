#include "core/pool.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ratchet::core {
namespace {

Milli share_of_each(const Demand& demand) { return std::min(demand.gpus, kWhole); }
std::int64_t device_count(const Demand& demand) { return (demand.gpus + kWhole - 1) / kWhole; }

bool is_open(const Pool::Worker& worker) {
  return worker.availability == msg::Availability::open && !worker.eviction && !worker.retired;
}

/// `--workers N` promises room for one trial each, whatever the core count.
bool counts_cpus(const msg::Machine& machine) { return !machine.local || machine.max_trials != 1; }

std::int64_t room_on(const Pool::Worker& worker, const Demand& demand) {
  constexpr std::int64_t kMostTrials = 1 << 20;  // so that the sum over all workers cannot overflow
  if (!is_open(worker) || worker.reserved || (worker.machine.spot && !demand.spot)) return 0;
  const std::int64_t most = worker.machine.max_trials;
  std::int64_t room = (most > 0 ? std::min(most, kMostTrials) : kMostTrials) - worker.slots;
  if (demand.cpus > 0 && counts_cpus(worker.machine)) room = std::min(room, worker.free_cpus / demand.cpus);
  if (demand.gpus > 0) {
    std::int64_t shares = 0;
    for (const Milli free : worker.free_gpus) shares += std::max<Milli>(free, 0) / share_of_each(demand);
    room = std::min(room, shares / device_count(demand));
  }
  return std::max<std::int64_t>(room, 0);
}

std::string amount(Milli milli, const char* unit) {
  return fmt::format("{:g} {}{}", static_cast<double>(milli) / kWhole, unit, milli > kWhole ? "s" : "");
}

}  // namespace

bool suits(const Demand& demand, const msg::Machine& machine) {
  return (demand.spot || !machine.spot) && (machine.cpus >= demand.cpus || !counts_cpus(machine)) &&
         std::ssize(machine.gpus) * kWhole >= demand.gpus;
}

std::optional<std::string> misfit(const Demand& demand, const std::vector<const msg::Machine*>& machines) {
  Demand largest{0, 0};
  std::int64_t suited = 0;
  bool only_spot_suits = false;
  for (const msg::Machine* machine : machines) {
    if (suits(demand, *machine) && ++suited == demand.nodes) return std::nullopt;
    only_spot_suits = only_spot_suits || suits({demand.cpus, demand.gpus}, *machine);
    largest = {std::max(largest.cpus, machine->cpus),
               std::max<Milli>(largest.gpus, std::ssize(machine->gpus) * kWhole)};
  }
  if (suited > 0)
    return fmt::format("needs {} workers at once, but only {} can run it; lower nodes or add workers",
                       demand.nodes, suited);
  if (only_spot_suits)
    return "may not use spot workers, and no other can run it; set `spot: true` or add a worker that is not "
           "spot";
  if (demand.gpus > 0 && largest.gpus == 0)
    return fmt::format("needs {}, but no worker has a GPU; use --set resources.gpu=0 or add a worker",
                       amount(demand.gpus, "GPU"));
  if (demand.gpus > largest.gpus)
    return fmt::format("needs {}, but the largest worker has {}; lower resources.gpu or add a worker",
                       amount(demand.gpus, "GPU"), largest.gpus / kWhole);
  if (demand.cpus > largest.cpus)
    return fmt::format("needs {}, but the largest worker has {:g}; lower resources.cpu or add a worker",
                       amount(demand.cpus, "CPU"), static_cast<double>(largest.cpus) / kWhole);
  return fmt::format("needs {} and {}, but no worker has both; lower resources or add a worker",
                     amount(demand.cpus, "CPU"), amount(demand.gpus, "GPU"));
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
  cpus_ += machine.cpus;
  gpus_ += std::ssize(machine.gpus) * kWhole;
  workers_[id] = {.name = std::move(name), .machine = std::move(machine)};
  change(id, [](Worker& worker) {
    worker.free_cpus = worker.machine.cpus;
    worker.free_gpus.assign(worker.machine.gpus.size(), kWhole);
  });
}

void Pool::remove(WorkerId id) {
  set_availability(id, msg::Availability::leaving);
  const Worker& worker = workers_.at(id);
  names_.erase(worker.name);
  cpus_ -= worker.machine.cpus;
  gpus_ -= std::ssize(worker.machine.gpus) * kWhole;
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

void Pool::set_reserved(WorkerId id, bool reserved) {
  change(id, [&](Worker& worker) { worker.reserved = reserved; });
}

double Pool::share_of(const Demand& demand) const {
  const auto part = [](Milli some, Milli all) {
    return static_cast<double>(some) / static_cast<double>(std::max<Milli>(all, 1));
  };
  return std::max(part(demand.cpus, cpus_), part(demand.gpus, gpus_));
}

bool Pool::takes_trials(WorkerId id) const { return is_open(workers_.at(id)); }

std::int64_t Pool::room(const Demand& demand, std::int64_t limit) const {
  const Ranking& ranked = ranking(demand);
  return std::ssize(ranked.workers) < demand.nodes ? 0 : std::min(ranked.room / demand.nodes, limit);
}

bool Pool::acquire(const Berth& berth, const Demand& demand) {
  const Ranking& ranked = ranking(demand);
  if (ranked.workers.size() < berth.size()) return false;
  std::vector<Slot> slots;
  for (auto next = ranked.workers.begin(); slots.size() < berth.size(); ++next) {
    Slot& slot = slots.emplace_back(Slot{next->second, demand, {}});
    const Worker& worker = workers_.at(slot.worker);
    std::vector<Milli> free = worker.free_gpus;
    while (std::ssize(slot.gpus) < device_count(demand)) {
      const auto emptiest = std::ranges::max_element(free);
      slot.gpus.push_back(worker.machine.gpus[static_cast<std::size_t>(emptiest - free.begin())]);
      *emptiest = 0;
    }
  }
  for (std::size_t node = 0; node < berth.size(); ++node) adopt(berth[node], std::move(slots[node]));
  return true;
}

bool Pool::fits(const Slot& slot) const {
  const Worker& worker = workers_.at(slot.worker);
  for (std::size_t device = 0; device < worker.free_gpus.size(); ++device) {
    if (worker.free_gpus[device] < share_of_each(slot.demand) &&
        std::ranges::count(slot.gpus, worker.machine.gpus[device]) > 0)
      return false;
  }
  return room_on(worker, slot.demand) > 0;
}

void Pool::adopt(SlotId id, Slot slot) {
  charge(slot, 1);
  slots_[id] = std::move(slot);
}

void Pool::release(SlotId id) {
  charge(slots_.at(id), -1);
  slots_.erase(id);
}

void Pool::charge(const Slot& slot, std::int64_t sign) {
  change(slot.worker, [&](Worker& worker) {
    worker.slots += sign;
    worker.free_cpus -= sign * slot.demand.cpus;
    for (std::size_t device = 0; device < worker.free_gpus.size(); ++device) {
      if (std::ranges::count(slot.gpus, worker.machine.gpus[device]) > 0)
        worker.free_gpus[device] -= sign * share_of_each(slot.demand);
    }
  });
}

}  // namespace ratchet::core

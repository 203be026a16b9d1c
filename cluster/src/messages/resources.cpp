#include "messages/resources.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace ratchet {
namespace {

using Amount = Resources::Amount;

bool serves(const Amount& held, const Amount& needed) {
  return held.name == needed.name && (needed.device.empty() || held.device == needed.device);
}

std::int64_t how_many_of(const std::vector<Amount>& amounts, const Amount& needed) {
  std::int64_t shares = 0;
  for (const Amount& held : amounts) {
    if (!serves(held, needed)) continue;
    const Milli free = std::max<Milli>(held.size, 0);
    if (held.device.empty()) return free / needed.size;
    shares += free / std::min(needed.size, kWhole);
  }
  return shares / devices_for(needed.size);
}

void adjust(std::vector<Amount>& amounts, const Resources& grant, Milli sign) {
  for (const Amount& granted : grant.amounts) {
    for (Amount& held : amounts) {
      if (held.name == granted.name && held.device == granted.device) held.size += sign * granted.size;
    }
  }
}

}  // namespace

std::string_view unit_of(std::string_view name) {
  if (name == kCpu) return "CPU";
  if (name == kMemory) return "MiB of memory";
  return name == kGpu ? "GPU" : name;
}

Resources Resources::of_trial(Milli cpus, Milli gpus) {
  Resources need = of_machine(cpus);
  if (gpus > 0) need.amounts.push_back({std::string(kGpu), gpus});
  return need;
}

Resources Resources::of_machine(Milli cpus, const std::vector<std::string>& gpus) {
  Resources machine;
  machine.amounts.push_back({std::string(kCpu), cpus});
  for (const std::string& gpu : gpus) machine.amounts.push_back({std::string(kGpu), kWhole, gpu});
  return machine;
}

void Resources::add_devices(std::string_view name, std::int64_t count) {
  if (count == 0) amounts.push_back({std::string(name), 0});
  for (std::int64_t device = 0; device < count; ++device)
    amounts.push_back({std::string(name), kWhole, std::to_string(device)});
}

void Resources::add_memory(std::uint64_t bytes) {
  amounts.push_back({std::string(kMemory), static_cast<Milli>(bytes / 1024 * kWhole / 1024)});
}

std::uint64_t Resources::memory_bytes() const {
  return static_cast<std::uint64_t>(total(kMemory)) * 1024 / kWhole * 1024;
}

bool Resources::lists(std::string_view name) const {
  return std::ranges::any_of(amounts, [&](const Amount& amount) { return amount.name == name; });
}

Milli Resources::total(std::string_view name) const {
  Milli sum = 0;
  for (const Amount& amount : amounts) sum += amount.name == name ? amount.size : 0;
  return sum;
}

std::vector<std::string> Resources::devices(std::string_view name) const {
  std::vector<std::string> found;
  for (const Amount& amount : amounts) {
    if (amount.name == name && !amount.device.empty()) found.push_back(amount.device);
  }
  return found;
}

Resources Resources::without(std::string_view name) const {
  Resources rest = *this;
  std::erase_if(rest.amounts, [&](const Amount& amount) { return amount.name == name; });
  return rest;
}

std::int64_t Resources::how_many(const Resources& need) const {
  std::int64_t count = std::numeric_limits<std::int64_t>::max();
  for (const Amount& needed : need.amounts) {
    if (needed.size > 0) count = std::min(count, how_many_of(amounts, needed));
  }
  return count;
}

Resources Resources::shortfall(const Resources& need) const {
  Resources missing;
  for (const Amount& needed : need.amounts) {
    if (needed.size > 0 && how_many_of(amounts, needed) == 0)
      missing.amounts.push_back({needed.name, std::max<Milli>(needed.size - total(needed.name), 0)});
  }
  return missing;
}

Resources Resources::grant(const Resources& need) const {
  Resources granted;
  for (const Amount& needed : need.amounts) {
    std::vector<const Amount*> choices;
    for (const Amount& held : amounts) {
      if (serves(held, needed) && !held.device.empty()) choices.push_back(&held);
    }
    if (choices.empty()) granted.amounts.push_back(needed);
    std::ranges::stable_sort(choices, std::greater<>(), &Amount::size);
    choices.resize(std::min(choices.size(), static_cast<std::size_t>(devices_for(needed.size))));
    for (const Amount* chosen : choices)
      granted.amounts.push_back({needed.name, std::min(needed.size, kWhole), chosen->device});
  }
  return granted;
}

void Resources::take(const Resources& grant) { adjust(amounts, grant, -1); }

void Resources::give_back(const Resources& grant) { adjust(amounts, grant, 1); }

void Resources::widen(const Resources& other) {
  const Resources before = *this;
  const auto is_larger = [&](const Amount& amount) {
    return other.total(amount.name) > before.total(amount.name);
  };
  std::erase_if(amounts, is_larger);
  for (const Amount& amount : other.amounts) {
    if (is_larger(amount)) amounts.push_back(amount);
  }
}

}  // namespace ratchet

#include "scaling/catalogue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ratchet::scaling {
namespace {

/// The part of a need that can be judged against what is known of a type.
Resources known_part(Resources need, const WorkerType& type) {
  std::erase_if(need.amounts, [&](const Resources::Amount& amount) {
    return !type.seen && !type.resources.lists(amount.name);
  });
  return need;
}

std::string lack_of(const WorkerType& type, const Demand& demand) {
  if (type.max_workers == 0) return "has max_workers 0";
  const Resources missing = type.resources.shortfall(known_part(demand.each, type));
  if (missing.amounts.empty()) return "is spot, and `spot` is not true";
  const std::string& name = missing.amounts.back().name;
  const auto in_units = [&](const Resources& all) { return static_cast<double>(all.total(name)) / kWhole; };
  return fmt::format("has {:g} of the {:g} {}{} needed", in_units(type.resources), in_units(demand.each),
                     unit_of(name), name == kMemory ? "" : "s");
}

}  // namespace

std::int64_t WorkerType::holds(const Demand& demand) const {
  constexpr std::int64_t kMost = 1 << 20;
  if (spot && !demand.spot) return 0;
  Resources known = known_part(demand.each, *this);
  const bool is_sure = known.without(kMemory) == demand.each.without(kMemory);
  return std::min(resources.how_many(known), is_sure ? kMost : 1);
}

const WorkerType* Catalogue::find(const std::string& name) const {
  const auto found = std::ranges::find(types, name, &WorkerType::name);
  return found == types.end() ? nullptr : &*found;
}

std::vector<const WorkerType*> Catalogue::fitting(const Demand& demand) const {
  std::vector<const WorkerType*> found;
  for (const WorkerType& type : types) {
    if (type.max_workers > 0 && type.holds(demand) > 0) found.push_back(&type);
  }
  std::ranges::stable_sort(found, {},
                           [](const WorkerType* type) { return std::pair(type->price, !type->spot); });
  return found;
}

std::int64_t Catalogue::capacity(const Demand& demand) const {
  std::int64_t workers = 0;
  std::int64_t nodes = 0;
  std::vector<const WorkerType*> largest_first = fitting(demand);
  std::ranges::stable_sort(largest_first, std::greater(),
                           [&](const WorkerType* type) { return type->holds(demand); });
  for (const WorkerType* type : largest_first) {
    const std::int64_t count = std::min(type->max_workers, max_workers - workers);
    workers += count;
    nodes += count * type->holds(demand);
  }
  return workers < demand.nodes ? 0 : nodes / demand.nodes;
}

std::string Catalogue::misfit(const Demand& demand) const {
  if (capacity(demand) > 0) return {};
  if (!fitting(demand).empty())
    return fmt::format("it takes {} worker{} at once, and max_workers allows fewer", demand.nodes,
                       demand.nodes == 1 ? "" : "s");
  std::string reasons;
  for (const WorkerType& type : types) {
    reasons += fmt::format("{}{} {}", reasons.empty() ? "" : "; ",
                           type.name.empty() ? "the cluster's worker" : '`' + type.name + '`',
                           lack_of(type, demand));
  }
  return reasons;
}

}  // namespace ratchet::scaling

#include "core/waiting.hpp"

#include <algorithm>
#include <vector>

namespace ratchet::core {

std::string why_nothing_runs(const Rules& rules, const Pool& pool, const KeptEnvironments& kept,
                             const Supply& supply, bool pool_is_shared) {
  const Demand& demand = rules.demand;
  const auto& workers = pool.workers();
  const bool low = rules.is_low_priority();
  std::vector<const msg::Machine*> machines;
  for (const auto& [id, worker] : workers) machines.push_back(&worker.machine);

  if (const std::optional<std::string> problem = misfit(demand, machines)) {
    if (supply.catalogue.types.empty() && !machines.empty()) return "each trial " + *problem;
    if (const std::string why = supply.catalogue.misfit(demand); !why.empty())
      return "no worker of the cluster can hold a trial: " + why;
    return low ? "trials wait for an idle worker that fits; none is started for low priority, so raise "
                 "`priority` or "
                 "the cluster's `min_workers`"
               : "trials wait for a worker to join";
  }
  const auto is_full = [](const auto& entry) { return entry.second.availability == msg::Availability::full; };
  if (std::ranges::all_of(workers, is_full)) return "trials wait for a worker with room on its disk";
  const auto is_held = [](const auto& entry) { return entry.second.health != Health::active; };
  if (std::ranges::any_of(workers, is_held) && !pool.has_others(demand, {}))
    return "trials wait for a worker that is neither draining nor set aside; `ratchet workers` says why they "
           "are";
  if (!kept.all().empty()) {
    return "trials wait for room; some is held by termination_protect, until `ratchet cancel` releases " +
           kept.all().begin()->second.terms.experiment;
  }
  if (!pool_is_shared) return {};
  return low ? "trials have low priority, and wait for idle room"
             : "trials wait for room; the workers are busy with other entries";
}

}  // namespace ratchet::core

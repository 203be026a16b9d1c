#include "core/fleet_steering.hpp"

#include <algorithm>

namespace ratchet::core {

using Kind = scaling::Order::Kind;

std::vector<scaling::Order> steer_fleet(HeadCore& core, scaling::Autoscaler& autoscaler, Seconds now,
                                        Seconds tick) {
  const bool has_spot = std::ranges::any_of(autoscaler.catalogue().types, &scaling::WorkerType::spot);
  scaling::Workers workers;
  std::map<std::string, WorkerId> ids;
  for (const auto& [id, worker] : core.pool().workers()) {
    const msg::Machine& machine = worker.machine;
    if (!autoscaler.roster().machines().contains(machine.instance)) continue;
    ids[machine.instance] = id;
    const bool has_notice = worker.availability == msg::Availability::leaving || worker.eviction;
    const bool is_closed = worker.health != Health::active;
    if (is_closed) core.move_saved_trials(id);
    const bool may_move = has_notice || is_closed || (has_spot && !machine.spot);
    workers[machine.instance] = {
        {machine.type, machine.zone},
        machine.resources,
        !worker.slots.empty(),
        has_notice,
        is_closed,
        may_move ? core.work_on(id, is_closed && !has_notice) : std::vector<scaling::Need>()};
  }

  if (core.take_closed_cost_budget()) autoscaler.expire_idle();
  std::vector<scaling::Order> orders = autoscaler.decide(now, core.needs(), workers);
  std::erase_if(orders, [&](const scaling::Order& order) {
    if (order.kind == Kind::drain)
      core.close_worker(ids.at(order.name), "a cheaper or more fitting worker is to take its place");
    if (order.kind == Kind::retire) core.retire(ids.at(order.name));
    return order.kind == Kind::drain || order.kind == Kind::retire;
  });
  core.set_expects_workers(autoscaler.is_starting_any());
  core.set_supply({autoscaler.catalogue(), autoscaler.problem(), autoscaler.roster().change_over(), tick});
  if (autoscaler.roster().has_listed()) core.charge(autoscaler.roster().take_charges(now));
  return orders;
}

}  // namespace ratchet::core

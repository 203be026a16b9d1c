#include "core/node_control.hpp"

#include <limits>

namespace ratchet::core {

void NodeControl::open(const Attempt& attempt) {
  for (const Attempt::Node& node : attempt.nodes()) placements_.open(node.token, attempt.record().trial);
}

void NodeControl::seat(Attempt& attempt, const NodeSlots& slots) {
  for (std::size_t rank = 0; rank < slots.size(); ++rank) {
    attempt.node(rank).worker = pool_.slot(slots[rank]).worker;
    placements_.seat(attempt.node(rank).token, slots[rank]);
  }
}

void NodeControl::start(Attempt& attempt, msg::Start order, const std::optional<Stops>& own_stops) {
  const TrialId trial = attempt.record().trial;
  const NodeSlots slots = placements_.slots_of(attempt);
  if (slots.size() > 1) {
    constexpr std::uint64_t kFirstPort = 20'000;  // These lie below the ports that Linux hands out.
    constexpr std::uint64_t kPorts = 9'000;
    order.node = {0, std::ssize(slots), pool_.worker(pool_.slot(slots.front()).worker).machine.address,
                  static_cast<std::int64_t>(kFirstPort + static_cast<std::uint64_t>(attempt.id()) % kPorts)};
  }
  for (std::size_t rank = 0; rank < slots.size(); ++rank) {
    Attempt::Node& node = attempt.node(rank);
    const Pool::Slot& slot = pool_.slot(slots[rank]);
    order.attempt = node.token;
    order.slot = slots[rank];
    order.resources = slot.granted;
    order.node.rank = static_cast<std::int64_t>(rank);
    order.lease = rank == 0 ? attempt.record().lease : std::numeric_limits<std::int64_t>::max();
    order.restore = begin_restore(node, trial);
    if (order.restore) order.memo = checkpoints_.newest(trial)->memo;
    sessions_.share(slot.worker, plan_);
    // An attempt keeps the plan that its worker had when it started.
    if (own_stops) {
      Plan own = plan_;
      own.stops = *own_stops;
      sessions_.send(slot.worker, std::move(own));
    }
    sessions_.send(slot.worker, order);
    if (own_stops) sessions_.send(slot.worker, plan_);
  }
}

std::optional<Contents> NodeControl::begin_restore(Attempt::Node& node, TrialId trial) {
  const CheckpointRecord* checkpoint = checkpoints_.newest(trial);
  if (checkpoint == nullptr) return std::nullopt;
  node.restoring = checkpoint->name;
  return checkpoints_.begin_restore(trial, node.token);
}

bool NodeControl::attach(Attempt& attempt, WorkerId worker, const msg::HeldAttempt& held) {
  const std::size_t rank = attempt.rank_of(held.attempt);
  Attempt::Node& node = attempt.node(rank);
  if (node.dismissed || node.worker) return !node.dismissed && node.worker == worker;
  if (attempt.rank_on(worker) || (rank == 0 && attempt.ending() != nullptr)) return false;
  // Only attempts that have one node ever share a slot.
  if (!pool_.has_slot(held.slot)) {
    pool_.adopt(held.slot, {worker, held.resources, rank == 0 ? attempt.record().slot : std::nullopt});
  } else if (rank > 0 || pool_.slot(held.slot).worker != worker || !placements_.slots().contains(held.slot)) {
    return false;
  }
  placements_.seat(node.token, held.slot);
  node.worker = worker;
  return true;
}

void NodeControl::tell(const Attempt& attempt, msg::ToWorker message) {
  if (const std::optional<WorkerId> worker = attempt.worker()) sessions_.send(*worker, std::move(message));
}

void NodeControl::tell_eventually(const Attempt& attempt, msg::ToWorker message) {
  if (const std::optional<WorkerId> worker = attempt.worker())
    sessions_.send_eventually(*worker, std::move(message));
}

void NodeControl::end_restore(Attempt::Node& node) {
  if (const auto name = std::exchange(node.restoring, std::nullopt))
    checkpoints_.end_restore(*name, node.token);
}

void NodeControl::dismiss(Attempt::Node& node) {
  end_restore(node);
  vacate(node);
  if (!std::exchange(node.dismissed, true) && node.worker)
    sessions_.send(*node.worker, msg::Drop{node.token, true});
}

void NodeControl::close(Attempt& attempt) {
  end_restore(attempt.node(0));
  for (const Attempt::Node& node : attempt.nodes()) placements_.close(node.token);
}

}  // namespace ratchet::core

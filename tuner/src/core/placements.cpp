#include "core/placements.hpp"

#include <utility>

namespace ratchet::core {

void Placements::open(AttemptId attempt, TrialId trial) {
  places_[attempt] = {trial};
  trials_.insert(trial);
  ++unseated_;
}

void Placements::seat(AttemptId attempt, SlotId slot) {
  vacate(attempt);
  Place& place = places_.at(attempt);
  place.slot = slot;
  place.worker = pool_.slot(slot).worker;
  by_worker_.emplace(*place.worker, place.trial);
  deepen(slot, 1);
}

void Placements::vacate(AttemptId attempt) {
  Place& place = places_.at(attempt);
  if (std::exchange(place.expected, false)) --unseated_;
  if (const std::optional<SlotId> slot = std::exchange(place.slot, std::nullopt)) deepen(*slot, -1);
}

void Placements::deepen(SlotId slot, std::int64_t change) {
  std::int64_t& depth = slots_[slot];
  by_depth_.erase({depth, slot});
  depth += change;
  if (depth > 0) {
    by_depth_.emplace(depth, slot);
  } else {
    slots_.erase(slot);
    pool_.release(slot);
  }
}

void Placements::close(AttemptId attempt) {
  vacate(attempt);
  const Place& place = places_.at(attempt);
  if (place.worker) by_worker_.erase({*place.worker, place.trial});
  trials_.erase(place.trial);
  places_.erase(attempt);
}

std::optional<TrialId> Placements::trial_of(AttemptId attempt) const {
  const auto found = places_.find(attempt);
  return found == places_.end() ? std::nullopt : std::optional(found->second.trial);
}

NodeSlots Placements::slots_of(const Attempt& attempt) const {
  NodeSlots slots;
  for (const Attempt::Node& node : attempt.nodes()) {
    if (const std::optional<SlotId> slot = slot_of(node.token)) slots.push_back(*slot);
  }
  return slots;
}

std::vector<TrialId> Placements::trials_on(WorkerId worker) const {
  std::vector<TrialId> trials;
  for (auto it = by_worker_.lower_bound({worker, TrialId{0}}); it != by_worker_.end() && it->first == worker;
       ++it)
    trials.push_back(it->second);
  return trials;
}

}  // namespace ratchet::core

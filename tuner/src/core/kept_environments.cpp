#include "core/kept_environments.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

std::set<WorkerId> KeptEnvironments::workers() const {
  std::set<WorkerId> workers;
  for (const auto& [attempt, kept] : environments_) workers.insert(kept.worker);
  return workers;
}

void KeptEnvironments::add(const msg::Keep& terms, SlotId id, Pool::Slot slot) {
  environments_[terms.attempt] = {terms, slot.worker, id};
  sessions_.send(slot.worker, terms);
  pool_.adopt(id, std::move(slot));
}

bool KeptEnvironments::attach(WorkerId worker, const msg::HeldAttempt& held) {
  if (const auto known = environments_.find(held.attempt); known != environments_.end()) {
    if (known->second.worker != worker) return false;
    sessions_.send(worker, known->second.terms);  // it may have missed that
    return true;
  }
  if (!held.kept || pool_.has_slot(held.slot)) return false;
  add(*held.kept, held.slot, {worker, held.resources});
  return true;
}

template <class Condition>
void KeptEnvironments::release_if(const Condition& condition) {
  for (auto next = environments_.begin(); next != environments_.end();) {
    const Environment& kept = next->second;
    if (!condition(kept)) {
      ++next;
      continue;
    }
    sessions_.send(kept.worker, msg::Drop{kept.terms.attempt});
    pool_.release(kept.slot);
    next = environments_.erase(next);
  }
}

void KeptEnvironments::release_unlisted(WorkerId worker, const msg::Hello& hello) {
  release_if([&](const Environment& kept) {
    return kept.worker == worker &&
           std::ranges::count(hello.attempts, kept.terms.attempt, &msg::HeldAttempt::attempt) == 0;
  });
}

void KeptEnvironments::release(const std::string& experiment) {
  release_if([&](const Environment& kept) { return kept.terms.experiment == experiment; });
}

void KeptEnvironments::release_one(const std::string& experiment) {
  const auto is_open_ended = [&](const Environment& kept) {
    return kept.terms.experiment == experiment && kept.terms.until == kForever;
  };
  std::set<std::int64_t> trials;
  for (const auto& [attempt, kept] : environments_) {
    if (is_open_ended(kept)) trials.insert(kept.terms.trial);
  }
  release_if(
      [&](const Environment& kept) { return is_open_ended(kept) && kept.terms.trial == *trials.begin(); });
}

Seconds KeptEnvironments::expire(double unix_time) {
  release_if([&](const Environment& kept) { return kept.terms.until <= unix_time; });
  Seconds left = kForever;
  for (const auto& [attempt, kept] : environments_) left = std::min(left, kept.terms.until - unix_time);
  return left;
}

}  // namespace ratchet::core

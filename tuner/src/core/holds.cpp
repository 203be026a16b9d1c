#include "core/holds.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

std::set<WorkerId> Holds::workers() const {
  std::set<WorkerId> workers;
  for (const auto& [attempt, hold] : holds_) workers.insert(hold.worker);
  return workers;
}

void Holds::add(const msg::Keep& terms, SlotId id, Pool::Slot slot) {
  holds_[terms.attempt] = {terms, slot.worker, id};
  links_.send(slot.worker, terms);
  pool_.adopt(id, std::move(slot));
}

bool Holds::attach(WorkerId worker, const msg::HeldAttempt& held) {
  if (const auto known = holds_.find(held.attempt); known != holds_.end()) {
    if (known->second.worker != worker) return false;
    links_.send(worker, known->second.terms);  // it may have missed that
    return true;
  }
  if (!held.kept || pool_.has_slot(held.slot)) return false;
  add(*held.kept, held.slot, {worker, {held.kept->cpus, held.kept->gpus}, held.gpus});
  return true;
}

template <class Condition>
void Holds::release_if(const Condition& condition) {
  for (auto next = holds_.begin(); next != holds_.end();) {
    const Hold& hold = next->second;
    if (!condition(hold)) {
      ++next;
      continue;
    }
    links_.send(hold.worker, msg::Drop{hold.terms.attempt});
    pool_.release(hold.slot);
    next = holds_.erase(next);
  }
}

void Holds::release_unlisted(WorkerId worker, const msg::Hello& hello) {
  release_if([&](const Hold& hold) {
    return hold.worker == worker &&
           std::ranges::count(hello.attempts, hold.terms.attempt, &msg::HeldAttempt::attempt) == 0;
  });
}

void Holds::release(const std::string& experiment) {
  release_if([&](const Hold& hold) { return hold.terms.experiment == experiment; });
}

void Holds::release_one(const std::string& experiment) {
  const auto is_open_ended = [&](const Hold& hold) {
    return hold.terms.experiment == experiment && hold.terms.until == kForever;
  };
  std::set<std::int64_t> trials;
  for (const auto& [attempt, hold] : holds_) {
    if (is_open_ended(hold)) trials.insert(hold.terms.trial);
  }
  release_if([&](const Hold& hold) { return is_open_ended(hold) && hold.terms.trial == *trials.begin(); });
}

Seconds Holds::expire(double unix_time) {
  release_if([&](const Hold& hold) { return hold.terms.until <= unix_time; });
  Seconds left = kForever;
  for (const auto& [attempt, hold] : holds_) left = std::min(left, hold.terms.until - unix_time);
  return left;
}

}  // namespace ratchet::core

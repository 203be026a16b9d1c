#include "simulate/timeline.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::simulate {

void Timeline::add(Seconds at, Process* process, Action action) {
  if (at == kForever) return;
  heap_.push_back({std::max(at, now_), added_++, process, std::move(action)});
  std::push_heap(heap_.begin(), heap_.end());
}

bool Timeline::advance() {
  if (heap_.empty()) return false;
  std::pop_heap(heap_.begin(), heap_.end());
  Event event = std::move(heap_.back());
  heap_.pop_back();
  now_ = event.at;
  if (event.process != nullptr) {
    event.process->take(std::move(event.action));
  } else {
    event.action();
  }
  return true;
}

void Process::take(Action action) {
  if (!alive_) return;
  if (frozen_) return held_.push_back(std::move(action));
  if (!std::exchange(in_turn_, true)) {
    begin_turn(timeline_.clock());
    timeline_.after(0, [this] { finish_turn(); });
  }
  action();
}

void Process::finish_turn() {
  if (!std::exchange(in_turn_, false) || !alive_) return;
  const Seconds wake_at = end_turn();
  if (alarm_at_ > timeline_.now() && alarm_at_ <= wake_at) return;
  alarm_at_ = wake_at;
  timeline_.add(wake_at, nullptr, [this] {
    if (alarm_at_ <= timeline_.now()) take([] {});
  });
}

void Process::freeze() {
  finish_turn();
  frozen_ = true;
}

void Process::thaw() {
  frozen_ = false;
  for (Action& action : std::exchange(held_, {})) take(std::move(action));
}

}  // namespace ratchet::simulate

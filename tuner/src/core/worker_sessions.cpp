#include "core/worker_sessions.hpp"

#include <algorithm>
#include <utility>

namespace ratchet::core {

WorkerSessions::WorkerSessions(SessionIo& io, const Clock& clock, Gate& gate, Seconds worker_timeout)
    : io_(io),
      clock_(clock),
      gate_(gate),
      timeout_(worker_timeout),
      heartbeat_(std::clamp(worker_timeout / 10, 0.01, 1.0)) {}

bool WorkerSessions::open(msg::Route route, const msg::Stamp& hello, std::uint64_t epoch) {
  const auto known = links_.find(hello.worker);
  if (known != links_.end() && !known->second.session.is_replaced_by(hello)) return false;
  close(hello.worker);
  links_[hello.worker] = {route, logic::HeadSession(hello, epoch), clock_.now};
  routes_[route] = hello.worker;
  return true;
}

bool WorkerSessions::admit(msg::Route route, const msg::Stamp& stamp) {
  const auto found = links_.find(stamp.worker);
  const logic::Arrival arrival =
      found == links_.end() ? logic::Arrival::gap : found->second.session.check(stamp);
  if (arrival == logic::Arrival::gap) io_.send(route, logic::HeadSession::reset(stamp));
  if (arrival != logic::Arrival::next) return false;
  found->second.heard_at = clock_.now;
  return true;
}

void WorkerSessions::close(WorkerId worker) {
  const auto found = links_.find(worker);
  if (found == links_.end()) return;
  routes_.erase(found->second.route);
  links_.erase(found);
}

void WorkerSessions::break_off_all() {
  for (auto& [worker, link] : links_) {
    link.session.break_off();
    list(worker, link);
  }
}

std::optional<WorkerId> WorkerSessions::worker_on(msg::Route route) const {
  const auto found = routes_.find(route);
  return found == routes_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<msg::Route> WorkerSessions::route_of(WorkerId worker) const {
  const auto found = links_.find(worker);
  return found == links_.end() ? std::nullopt : std::optional(found->second.route);
}

void WorkerSessions::list(WorkerId worker, Link& link) {
  if (!std::exchange(link.listed, true)) speaking_.push_back(worker);
}

void WorkerSessions::send_now(WorkerId worker, msg::ToWorker message) {
  const auto found = links_.find(worker);
  if (found == links_.end()) return;
  found->second.outbox.push_back(std::move(message));
  list(worker, found->second);
}

Gate::Action WorkerSessions::letter(WorkerId worker, msg::ToWorker message) {
  const auto epoch_of = [this](WorkerId id) {
    const auto found = links_.find(id);
    return found == links_.end() ? 0 : found->second.session.epoch();
  };
  return [this, worker, epoch_of, epoch = epoch_of(worker), held = std::move(message)]() mutable {
    if (epoch_of(worker) == epoch) send_now(worker, std::move(held));
  };
}

void WorkerSessions::send(WorkerId worker, msg::ToWorker message) {
  gate_.then(letter(worker, std::move(message)));
}

void WorkerSessions::send_eventually(WorkerId worker, msg::ToWorker message) {
  gate_.eventually(letter(worker, std::move(message)));
}

void WorkerSessions::share(WorkerId worker, const Plan& plan) {
  const auto found = links_.find(worker);
  if (found != links_.end() && found->second.plans.insert(plan.experiment).second) send_now(worker, plan);
}

void WorkerSessions::excuse_pause(Seconds seconds) {
  for (auto& [worker, link] : links_) link.heard_at += seconds;
}

std::vector<WorkerId> WorkerSessions::sweep() {
  std::vector<WorkerId> silent;
  if (clock_.now < sweep_at_) return silent;
  sweep_at_ = clock_.now + heartbeat_;
  for (auto& [worker, link] : links_) {
    list(worker, link);
    if (clock_.now > link.heard_at + timeout_) silent.push_back(worker);
  }
  return silent;
}

void WorkerSessions::flush() {
  for (const WorkerId worker : std::exchange(speaking_, {})) {
    const auto found = links_.find(worker);
    if (found == links_.end() || !std::exchange(found->second.listed, false)) continue;
    Link& link = found->second;
    logic::send_in_frames(link.outbox, [&](std::vector<msg::ToWorker> messages) {
      io_.send(link.route, {link.session.next(), std::move(messages)});
    });
  }
}

}  // namespace ratchet::core

#include "simulate/cloud.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fleet_steering.hpp"

namespace ratchet::simulate {
namespace {

using Kind = scaling::Order::Kind;

constexpr Seconds kShortestTick = 0.1;
constexpr Seconds kLongestTick = 5;

const std::string& market_of(const scaling::WorkerType& type, const std::string& zone) {
  return zone.empty() ? type.name : zone;
}

}  // namespace

Cloud::Cloud(Cluster& cluster, Terms terms, std::uint64_t seed)
    : cluster_(cluster),
      terms_(std::move(terms)),
      market_(terms_.spot_availability, terms_.outage, seed),
      luck_(~seed) {}

void Cloud::serve(Head& head) {
  scaling::Rentals earlier = autoscaler_ ? autoscaler_->roster().rentals() : scaling::Rentals();
  const Seconds paid_until =
      now() - (cluster_.timeline.clock().unix_time - cluster_.folder.database.experiment.paid_until);
  for (auto& [name, rental] : earlier) {
    const auto machine = machines_.find(name);
    rental.paid_until = std::max(paid_until, machine == machines_.end() ? now() : machine->second.started_at);
  }
  autoscaler_ = std::make_unique<scaling::Autoscaler>(
      terms_.policy, [this] { return std::to_string(++named_); }, std::move(earlier));
  head.post(0, [this, &head] { tick(head); });
}

// A real head looks ten times a second. That would be slow here, so a long simulation looks more seldom.
void Cloud::tick(Head& head) {
  const Seconds interval = std::clamp(std::min(now(), terms_.horizon) / 2000, kShortestTick, kLongestTick);
  std::vector<scaling::Order> orders;
  head.tell([&](core::HeadCore& core) { orders = core::steer_fleet(core, *autoscaler_, now(), interval); });
  for (const scaling::Order& order : orders) carry_out(head, order);
  head.post(orders.empty() ? interval : kShortestTick, [this, &head] { tick(head); });
}

// A call takes effect at once, and its answer may come late, or say that it failed when it did not.
void Cloud::carry_out(Head& head, const scaling::Order& order) {
  const auto is_unlucky = [&] {
    return terms_.trouble > 0 && std::exp(-draw_exponential(luck_, 1)) < terms_.trouble;
  };
  std::string failure = is_unlucky() ? "the engine does not answer" : "";
  if (failure.empty() && order.kind == Kind::start) failure = start(order);
  if (failure.empty() && order.kind == Kind::stop) stop(order.name);
  if (failure.empty() && is_unlucky()) failure = "the engine's answer was lost";
  head.post(draw_exponential(luck_, terms_.call),
            [this, order, failure, had_machine = machines_.contains(order.name),
             instances = order.kind == Kind::list ? list() : std::vector<Instance>()] {
              scaling::Roster& roster = autoscaler_->roster();
              if (!failure.empty()) return roster.on_failed(order, failure, had_machine);
              if (order.kind == Kind::list) return roster.on_listed(instances);
              order.kind == Kind::start ? roster.on_started(order.name) : roster.on_stopped(order.name);
            });
}

std::string Cloud::start(const scaling::Order& order) {
  const scaling::WorkerType& type = *terms_.policy.catalogue.find(order.source.type);
  if (type.spot) {
    Seconds lost_at = market_.outage_at(market_of(type, order.source.zone), now()).from;
    if (lost_at <= now()) return "there is no spot capacity";
    if (terms_.preemptions_per_hour > 0)
      lost_at =
          std::min(lost_at, now() + draw_exponential(luck_, scaling::kHour / terms_.preemptions_per_hour));
    if (lost_at < kForever)
      cluster_.timeline.after(lost_at - now(), [this, name = order.name] { preempt(name); });
  }
  machines_[order.name] = {&type, order.source.zone, now()};
  cluster_.timeline.after(terms_.change_over, [this, name = order.name] { boot(name); });
  return {};
}

void Cloud::boot(const std::string& name) {
  const auto found = machines_.find(name);
  if (found == machines_.end() || found->second.has_ended) return;
  const scaling::WorkerType& type = *found->second.type;
  msg::Machine machine{.host = "simulated",
                       .resources = type.resources,
                       .spot = type.spot,
                       .instance = name,
                       .type = type.name,
                       .zone = found->second.zone};
  for (const Resources::Amount& amount : terms_.each_trial.amounts) {
    if (type.resources.lists(amount.name)) continue;
    if (amount.name == kGpu) machine.resources.add_devices(kGpu, devices_for(amount.size));
    if (amount.name == kCpu) machine.resources.amounts.push_back(amount);
    if (amount.name == kMemory) machine.resources.add_memory(std::uint64_t{1} << 50);
  }
  found->second.worker = &cluster_.start_worker(std::move(machine));
}

void Cloud::preempt(const std::string& name) {
  const auto found = machines_.find(name);
  if (found == machines_.end() || found->second.has_ended) return;
  ++preemptions_;
  found->second.is_preempted = true;
  Worker* worker = found->second.worker;
  found->second.has_ended = worker == nullptr;
  if (worker == nullptr) return;
  if (terms_.notice > 0) worker->notice();
  cluster_.timeline.after(terms_.notice, [worker] { worker->kill(true); });
}

void Cloud::on_exit(const Worker& worker) {
  if (const auto found = machines_.find(worker.machine().instance); found != machines_.end())
    found->second.has_ended = true;
}

void Cloud::stop(const std::string& name) {
  const auto node = machines_.extract(name);
  if (node.empty()) return;
  const Machine& machine = node.mapped();
  worker_seconds_ += now() - machine.started_at;
  bill_ += machine.type->price * (now() - machine.started_at) / scaling::kHour;
  if (machine.worker != nullptr)
    cluster_.timeline.after(0, [worker = machine.worker] { worker->kill(false); });
}

std::vector<Instance> Cloud::list() const {
  std::vector<Instance> instances;
  for (const auto& [name, machine] : machines_)
    instances.push_back({name, machine.has_ended           ? Instance::State::ended
                               : machine.worker != nullptr ? Instance::State::running
                                                           : Instance::State::pending});
  return instances;
}

double Cloud::release() {
  for (const auto& [name, rental] : autoscaler_->roster().rentals()) stop(name);
  double money = 0;
  for (const scaling::Charge& charge : autoscaler_->roster().close(now(), {})) money += charge.amount;
  autoscaler_.reset();
  return money;
}

std::map<std::string, std::vector<SpotMarket::Outage>> Cloud::outages(Seconds until) {
  std::map<std::string, std::vector<SpotMarket::Outage>> all;
  for (const scaling::WorkerType& type : terms_.policy.catalogue.types) {
    for (const std::string& zone : type.spot ? type.zones : std::vector<std::string>())
      all[market_of(type, zone)] = market_.outages(market_of(type, zone), until);
  }
  return all;
}

}  // namespace ratchet::simulate

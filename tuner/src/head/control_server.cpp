#include "head/control_server.hpp"

#include <algorithm>

#include <utility>

#include <fmt/format.h>

#include "experiment/document/wording.hpp"
#include "messages/overloaded.hpp"
#include "os/machine.hpp"
#include "store/reader.hpp"

namespace ratchet::head {

ControlServer::ControlServer(os::Loop& loop, core::HeadCore& core, transport::Listener& listener,
                             Owner& owner, std::function<bool(std::int64_t)> is_child)
    : core_(core), listener_(listener), owner_(owner), is_child_(std::move(is_child)), copying_(loop) {}

void ControlServer::on_request(msg::Route route, const msg::Request& request) {
  std::optional<Reply> reply;
  try {
    reply = answer(route, decode(request));
  } catch (const InputError& error) {
    reply = Reply{.error = error.what(), .bad_input = true};
  } catch (const std::exception& error) {
    reply = Reply{error.what()};
  }
  if (reply) listener_.send(route, encode(*reply));
}

std::optional<Reply> ControlServer::answer(msg::Route route, const Request& request) {
  using Answer = std::optional<Reply>;
  return std::visit(
      Overloaded{
          [&](const EvictRequest& asked) -> Answer { return evict(asked); },
          [&](const PresenceRequest& asked) -> Answer {
            return Reply{.present = core_.pool().workers().contains(asked.worker) || is_child_(asked.pid)};
          },
          [&](const ExecRequest& asked) -> Answer { return Reply{.attempt = attempt_for(asked)}; },
          [&](const SubmitRequest& asked) -> Answer { return Reply{.remarks = owner_.submit(asked)}; },
          [&](const CancelRequest& asked) -> Answer {
            cancel(route, asked.name);
            return std::nullopt;
          },
          [&](const DrainRequest& asked) -> Answer {
            const auto stays = [&](const auto& entry) {
              return entry.second.health == core::Health::active && entry.second.name != asked.worker;
            };
            if (!listener_.takes_remote_peers() && std::ranges::none_of(core_.pool().workers(), stays))
              throw InputError(
                  "no other worker is left, and none can join without --listen; interrupt the head instead");
            if (!core_.drain(asked.worker))
              throw InputError("the head has no worker " + document::ticked(asked.worker) +
                               "; `ratchet workers` lists them");
            core_.after_commit([this, route] { listener_.send(route, encode(Reply{})); });
            return std::nullopt;
          },
          [&](const SteerRequest& asked) -> Answer {
            steer(route, asked);
            return std::nullopt;
          },
          [&](const WakeRequest& asked) -> Answer { return Reply{.remarks = owner_.wake(asked.name)}; },
          [&](const CopyRequest& asked) -> Answer {
            reply_with_copy(route, owner_.find(asked.name).folder);
            return std::nullopt;
          }},
      request);
}

Reply ControlServer::evict(const EvictRequest& request) {
  const std::optional<ExperimentId> only = request.name.empty() ? std::nullopt : owner_.find(request.name).id;
  if (!request.name.empty() && !only) return {};
  std::optional<core::HeadCore::Victim> victim = core_.evict(request.seed, request.hard, only);
  if (!victim) return {};
  const core::Pool::Worker& worker = core_.pool().worker(victim->worker);
  return {.eviction = Eviction{std::move(*victim), worker.name, worker.machine.host, worker.machine.pid}};
}

void ControlServer::cancel(msg::Route route, const std::string& name) {
  owner_.cancel(name);
  if (const std::optional<ExperimentId> id = owner_.find(name).id)
    core_.request(*id, {.kind = core::RequestRecord::Kind::cancel});
  core_.after_commit([this, route] { listener_.send(route, encode(Reply{})); });
}

void ControlServer::steer(msg::Route route, const SteerRequest& request) {
  const std::optional<ExperimentId> id = owner_.find(request.name).id;
  const core::RequestRecord* stored = id ? core_.request(*id, request.record) : nullptr;
  Reply reply;
  if (stored != nullptr && stored->done_at) reply.steered = stored->trials;
  core_.after_commit([this, route, reply] { listener_.send(route, encode(reply)); });
}

AttemptId ControlServer::attempt_for(const ExecRequest& request) {
  const Found found = owner_.find(request.name);
  std::map<std::int64_t, AttemptId> attempts;
  for (const auto& [attempt, kept] : core_.kept_environments()) {
    if (kept.terms.experiment == found.name) attempts[kept.terms.trial] = attempt;
  }
  if (found.id) {
    const core::ExperimentView& experiment = core_.experiment(*found.id);
    for (const TrialId id : experiment.placed_trials()) {
      const core::ExperimentView::Placement placement = experiment.placement(id);
      if (placement.worker) attempts[static_cast<std::int64_t>(id)] = placement.attempt;
    }
  }
  if (request.trial)
    std::erase_if(attempts, [&](const auto& entry) { return entry.first != *request.trial; });
  if (attempts.size() > 1)
    throw InputError(fmt::format("{} has {} environments; choose one, as with --trial {}", found.name,
                                 attempts.size(), attempts.begin()->first));
  if (attempts.empty()) {
    throw std::runtime_error(
        fmt::format("{}{} is not running, and no environment of it is kept; termination_protect keeps one "
                    "after the commands end",
                    request.trial ? fmt::format("trial {} of ", *request.trial) : "", found.name));
  }
  return attempts.begin()->second;
}

void ControlServer::reply_with_copy(msg::Route route, const store::Folder& folder) {
  const auto reply =
      std::make_shared<Reply>(Reply{.copy = fmt::format("copy-{:016x}.db", os::random_bits())});
  const auto copy = [folder, reply] {
    try {
      store::Reader(folder).copy_to(folder.staging() / reply->copy);
    } catch (const std::exception& error) {
      reply->error = error.what();
    }
  };
  copying_.run(copy, [this, route, reply] { listener_.send(route, encode(*reply)); });
}

void ControlServer::on_tunnel(msg::Route route, const msg::Tunnel& tunnel) {
  if (!tunnel.from_worker && !tunnels_.contains(tunnel.id)) {
    const std::optional<WorkerId> worker = core_.worker_of(tunnel.attempt);
    if (const std::optional<msg::Route> far = worker ? core_.route_of(*worker) : std::nullopt)
      tunnels_[tunnel.id] = {tunnel.attempt, route, *far};
  }
  const auto found = tunnels_.find(tunnel.id);
  if (found == tunnels_.end()) {
    if (!tunnel.closed)
      listener_.send(route, msg::Tunnel{tunnel.id, tunnel.attempt, !tunnel.from_worker, {}, true});
    return;
  }
  listener_.send(tunnel.from_worker ? found->second.command : found->second.worker, tunnel);
  if (tunnel.closed) tunnels_.erase(found);
}

void ControlServer::on_closed(msg::Route route) {
  std::erase_if(tunnels_, [&](const auto& entry) {
    const Ends& ends = entry.second;
    const bool of_worker = ends.worker == route;
    if (!of_worker && ends.command != route) return false;
    listener_.send(of_worker ? ends.command : ends.worker,
                   msg::Tunnel{entry.first, ends.attempt, of_worker, {}, true});
    return true;
  });
}

}  // namespace ratchet::head

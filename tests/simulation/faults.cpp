#include "simulation/faults.hpp"

#include <iterator>

namespace ratchet::simulation {
namespace {

using How = msg::Ended::How;
using simulate::Cluster;
using simulate::Runner;
using simulate::Worker;

template <class Map>
auto& any_of(Map& map, Dice& dice) {
  return std::next(map.begin(), dice.between(0, std::ssize(map) - 1))->second;
}

/// On both sides of every timeout.
Seconds duration(Dice& dice) { return dice.spread(0.05, 30); }

void freeze(simulate::Process& process, Cluster& cluster, Dice& dice) {
  if (process.frozen()) return;
  process.freeze();
  cluster.timeline.after(duration(dice), [&process] { process.thaw(); });
}

void to_runners(Worker& worker, const std::function<void(Runner&)>& act) {
  worker.post(0, [&worker, act] {
    for (const auto& [attempt, holding] : worker.holdings()) {
      if (holding.runner->busy()) act(*holding.runner);
    }
  });
}

void strike_worker(Fault fault, Worker& worker, Cluster& cluster, Dice& dice) {
  const auto signal = [dies = dice.chance(0.3)](Runner& runner) {
    dies ? runner.fail({How::notice, "it died of SIGTERM"}) : runner.notice();
  };
  const auto preempt_after = [&](Seconds delay) {
    cluster.timeline.after(delay, [&worker] { worker.notice(); });
    cluster.timeline.after(delay + duration(dice), [&worker] { worker.kill(!worker.machine().local); });
  };
  switch (fault) {
    case Fault::notice_machine:
      to_runners(worker, signal);
      [[fallthrough]];
    case Fault::notice_worker:
      return preempt_after(0);
    case Fault::notice_runner:
      return to_runners(worker, signal);
    case Fault::crash_then_notice:
      to_runners(worker, [](Runner& runner) { runner.fail({How::failed, "its data loader died"}); });
      return preempt_after(dice.spread(1e-3, 0.7));
    case Fault::freeze_worker:
      return freeze(worker, cluster, dice);
    case Fault::partition:
      cluster.cut_off(worker);
      return cluster.timeline.after(duration(dice), [&] { cluster.reconnect(worker); });
    case Fault::hang_up:
      return cluster.hang_up(worker);
    case Fault::fill_disk:
      worker.set_disk_full(true);
      return cluster.timeline.after(duration(dice), [&worker] { worker.set_disk_full(false); });
    default:
      return worker.kill(fault == Fault::vanish_worker);
  }
}

void evict(simulate::Head& head, Dice& dice) {
  const std::uint64_t seed = dice.bits();
  head.post(0, [&head, seed, hard = dice.chance(0.5)] {
    head.tell([=](core::HeadCore& core) { core.evict(seed, hard); });
  });
}

// The newest of a trial, mostly, since that is the one that a restore reads.
void damage(simulate::Folder& folder, Dice& dice) {
  for (auto it = folder.checkpoints.begin(); it != folder.checkpoints.end(); ++it) {
    const bool newest =
        std::next(it) == folder.checkpoints.end() || std::next(it)->first.trial != it->first.trial;
    if (dice.chance(newest ? 0.5 : 0.1)) it->second.damage();
  }
}

}  // namespace

void strike(Fault fault, Cluster& cluster, Dice& dice) {
  if (fault == Fault::damage) return damage(cluster.folder, dice);
  if (fault < Fault::kill_head && fault != Fault::evict) {
    if (!cluster.workers().empty()) strike_worker(fault, *any_of(cluster.workers(), dice), cluster, dice);
    return;
  }
  simulate::Head* head = cluster.head();
  if (head == nullptr) return;
  if (fault == Fault::evict) return evict(*head, dice);
  if (fault == Fault::change_code) return head->revise({{"`command`", std::to_string(dice.bits())}});
  if (fault == Fault::freeze_head) return freeze(*head, cluster, dice);
  if (fault == Fault::interrupt) return head->interrupt();
  head->kill(fault == Fault::power_loss);
}

}  // namespace ratchet::simulation

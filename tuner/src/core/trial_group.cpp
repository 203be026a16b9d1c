#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "core/trial.hpp"
#include "logic/objective.hpp"

namespace ratchet::core {
namespace {

using How = msg::Ended::How;

/// When node 0 ends, the others fail, and that news may come first.
constexpr Seconds kNewsDelay = 2;
constexpr Seconds kFinalSave = 15;

}  // namespace

// Their tokens follow from node 0's, so a restarted head knows them. They stay clear of its `upload_id`s.
void Trial::add_followers() {
  for (std::uint64_t rank = 1; std::cmp_less(rank, scope_.rules.demand.nodes); ++rank) {
    const AttemptId token{static_cast<std::uint64_t>(attempt_->record.id) + (rank << 40)};
    attempt_->followers.push_back({token});
    scope_.placements.open(token, id());
  }
}

void Trial::start_followers(const Berth& berth, msg::Start order) {
  add_followers();
  order.lease = std::numeric_limits<std::int64_t>::max();
  for (Follower& other : attempt_->followers) {
    order.attempt = other.id;
    order.slot = berth[static_cast<std::size_t>(++order.node.rank)];
    const Pool::Slot& place = scope_.head.pool.slot(order.slot);
    order.gpus = place.gpus;
    other.worker = place.worker;
    other.restoring = attempt_->restoring;
    if (other.restoring) order.restore = scope_.ledger.begin_restore(id(), other.id);
    scope_.placements.seat(other.id, order.slot);
    scope_.head.links.share(place.worker, scope_.rules.plan);
    scope_.head.links.send(place.worker, order);
  }
}

std::vector<WorkerId> Trial::workers() const {
  std::vector<WorkerId> workers;
  if (attempt_->worker) workers.push_back(*attempt_->worker);
  for (const Follower& other : attempt_->followers) {
    if (other.worker) workers.push_back(*other.worker);
  }
  return workers;
}

Berth Trial::berth() const {
  Berth berth;
  const auto add = [&](AttemptId attempt) {
    if (const std::optional<SlotId> slot = scope_.placements.slot_of(attempt)) berth.push_back(*slot);
  };
  add(attempt_->record.id);
  for (const Follower& other : attempt_->followers) add(other.id);
  return berth;
}

Trial::Follower& Trial::follower(AttemptId id) {
  return *std::ranges::find(attempt_->followers, id, &Follower::id);
}

std::optional<AttemptId> Trial::follower_on(WorkerId worker) const {
  const auto found = std::ranges::find(attempt_->followers, std::optional(worker), &Follower::worker);
  return found == attempt_->followers.end() ? std::nullopt : std::optional(found->id);
}

bool Trial::attach_follower(AttemptId follower_id, WorkerId worker, const msg::HeldAttempt& held) {
  Follower& other = follower(follower_id);
  if (other.done || other.worker) return !other.done && other.worker == worker;
  if (scope_.head.pool.has_slot(held.slot) || std::ranges::count(workers(), worker) > 0) return false;
  scope_.head.pool.adopt(held.slot, {worker, scope_.rules.demand, held.gpus});
  scope_.placements.seat(other.id, held.slot);
  other.worker = worker;
  return true;
}

void Trial::end_restore(Follower& follower) {
  if (const auto name = std::exchange(follower.restoring, std::nullopt))
    scope_.ledger.end_restore(*name, follower.id);
}

void Trial::on_follower_started(AttemptId follower_id) { end_restore(follower(follower_id)); }

void Trial::dismiss(Follower& follower) {
  end_restore(follower);
  scope_.placements.vacate(follower.id);
  if (!std::exchange(follower.done, true) && follower.worker)
    scope_.head.links.send(*follower.worker, msg::Drop{follower.id, true});
}

bool Trial::awaits_followers() const {
  return attempt_->closing && attempt_->closing->exited &&
         !std::ranges::all_of(attempt_->followers, &Follower::done);
}

void Trial::on_follower_ended(const msg::Ended& ended) {
  Follower& other = follower(ended.attempt);
  if (other.done) return;
  if (ended.how == How::failed || ended.how == How::timed_out || ended.how == How::infeasible ||
      ended.how == How::damaged) {
    break_up({How::failed,
              {},
              fmt::format("on node {}, {}", &other - attempt_->followers.data() + 1, cause_of(ended))});
  } else if (ended.how != How::finished) {
    break_up({How::notice, {}, {}, true});
  }
  dismiss(other);
}

void Trial::on_follower_lost(AttemptId follower_id, AttemptEnd end, bool expected) {
  Follower& other = follower(follower_id);
  if (!other.done) break_up({How::notice, end, {}, expected});
  other.worker.reset();
  dismiss(other);
}

void Trial::on_absence() {
  if (!attempt_->worker && !attempt_->closing) on_lost(AttemptEnd::head_lost, true);
  for (const Follower& other : attempt_->followers) {
    if (!other.worker) on_follower_lost(other.id, AttemptEnd::head_lost, true);
  }
}

void Trial::break_up(Closing closing) {
  if (attempt_->closing) {
    if (awaits_followers()) close_as(std::move(closing));
    return;
  }
  const bool ending = attempt_->handing_back || record_.verdict != Verdict::none ||
                      logic::completes(scope_.rules.plan.stops, record_.progress.last) ||
                      (attempt_->worker && !scope_.head.pool.takes_trials(*attempt_->worker));
  const Seconds patience = ending ? kFinalSave : closing.how == How::failed ? kNewsDelay : 0;
  give_ultimatum(std::move(closing), patience);
}

}  // namespace ratchet::core

#include "core/head_core.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "messages/overloaded.hpp"

namespace ratchet::core {

HeadCore::HeadCore(HeadIo& io, std::uint64_t seed, Seconds worker_timeout, const Clock& clock)
    : head_(io, seed, worker_timeout) {
  head_.clock = clock;
}

void HeadCore::set_time(const Clock& clock) {
  // A head that wakes much later than it asked to was stopped, and has not been listening.
  if (clock.now > expected_at_ + head_.links.heartbeat()) {
    const Seconds pause = clock.now - head_.clock.now;
    head_.links.excuse_pause(pause);
    for (const auto& [id, experiment] : experiments_) experiment->excuse_pause(pause);
    if (pause > head_.worker_timeout / 2) lenient_until_ = clock.now + head_.links.heartbeat();
  }
  expected_at_ = clock.now;
  head_.clock = clock;
}

Seconds HeadCore::flush() {
  for (const WorkerId worker : head_.links.sweep()) {
    head_.io.give_up_on(head_.pool.worker(worker).machine);
    lose(worker, fmt::format("it was silent for {:g} s", head_.worker_timeout));
  }
  Seconds wake_at = std::min(head_.links.next_sweep_at(),
                             head_.clock.now + head_.holds.expire(head_.clock.unix_time) + 1e-3);
  wake_at = std::min(wake_at, advance_experiments());
  if (head_.clock.now >= head_.gate.next_commit_at() && !commit()) wake_at = head_.clock.now;
  head_.links.flush();
  expected_at_ = std::min(wake_at, head_.gate.next_commit_at());
  return expected_at_;
}

Seconds HeadCore::advance_experiments() {
  Seconds wake_at = kForever;
  for (const auto& [id, experiment] : experiments_) wake_at = std::min(wake_at, experiment->review());
  if (experiments_.size() == 1) return std::min(wake_at, experiments_.begin()->second->advance(nullptr));

  std::vector<Claim> claims;
  for (const auto& [id, experiment] : experiments_) claims.push_back(experiment->claim().value_or(Claim{}));
  std::vector<Award> awards = arbitrate(head_.pool, head_.tokens, claims, head_.holds.workers());
  auto award = awards.begin();
  for (const auto& [id, experiment] : experiments_) {
    wake_at = std::min(wake_at, experiment->advance(&*award));
    for (const Berth& unused : award++->berths) {
      for (const SlotId slot : unused) head_.pool.release(slot);
    }
  }
  return wake_at;
}

std::vector<Need> HeadCore::needs() const {
  std::vector<Need> needs;
  for (const auto& [id, experiment] : experiments_) {
    const std::optional<Claim> claim = experiment->claim();
    if (!claim || claim->low) continue;
    const std::int64_t trials = claim->wanted - head_.pool.room(claim->demand, claim->wanted);
    if (trials > 0) needs.push_back({claim->demand, trials});
  }
  return needs;
}

void HeadCore::retire(WorkerId worker) {
  if (!head_.pool.workers().contains(worker)) return;
  head_.pool.retire(worker);
  head_.links.send(worker, msg::Dismiss{});
}

std::optional<WorkerId> HeadCore::worker_of(AttemptId attempt) const {
  if (const auto hold = head_.holds.all().find(attempt); hold != head_.holds.all().end())
    return hold->second.worker;
  for (const auto& [id, experiment] : experiments_) {
    if (const std::optional<TrialId> trial = experiment->scope().placements.trial_of(attempt))
      return experiment->roster().at(*trial).attempt()->worker;
  }
  return std::nullopt;
}

bool HeadCore::commit() {
  Commit commit;
  for (const auto& [id, experiment] : experiments_) {
    if (std::optional<Writes> writes = experiment->take_writes()) commit.emplace_back(id, std::move(*writes));
  }
  head_.gate.begin_commit();
  if (commit.empty()) {
    head_.gate.end_commit();
    return false;
  }
  head_.io.commit(std::move(commit));
  return true;
}

ExperimentCore& HeadCore::open(Opening opening) {
  head_.workers_named = std::max(head_.workers_named, opening.stored.experiment.workers_named);
  std::unique_ptr<ExperimentCore>& experiment = experiments_[opening.id];
  experiment = std::make_unique<ExperimentCore>(head_, std::move(opening));
  for (const auto& [id, worker] : head_.pool.workers()) experiment->on_joined(id);
  return *experiment;
}

void HeadCore::on_frame(msg::Route route, const msg::WorkerFrame& frame) {
  if (logic::HeadSession::is_hello(frame))
    return greet(route, frame.stamp, std::get<msg::Hello>(frame.messages.front()));
  if (!head_.links.admit(route, frame.stamp)) return;
  const WorkerId worker = frame.stamp.worker;
  for (const msg::ToHead& message : frame.messages) deliver(worker, message);
  for (const auto& [id, experiment] : experiments_) experiment->on_heard(worker);
}

void HeadCore::greet(msg::Route route, const msg::Stamp& stamp, const msg::Hello& hello) {
  if (!head_.links.open(route, stamp, head_.tokens.next())) return;
  const WorkerId worker = stamp.worker;
  if (!head_.pool.workers().contains(worker)) {
    head_.pool.add(worker, name_for(hello), hello.machine);
    for (const auto& [id, experiment] : experiments_) experiment->on_joined(worker);
  }
  head_.links.send_now(worker, msg::Welcome{head_.pool.worker(worker).name, head_.links.heartbeat()});
  if (const std::optional<msg::Evict> order = head_.pool.worker(worker).eviction)
    head_.links.send_now(worker, *order);
  if (dismissed_ || head_.pool.worker(worker).retired) head_.links.send_now(worker, msg::Dismiss{});
  for (const auto& [id, experiment] : experiments_) experiment->release_unlisted(worker, hello);
  head_.holds.release_unlisted(worker, hello);
  for (const msg::HeldAttempt& held : hello.attempts) {
    const auto takes_it = [&](const auto& entry) { return entry.second->attach(worker, held); };
    if (std::ranges::none_of(experiments_, takes_it) && !head_.holds.attach(worker, held))
      head_.links.send(worker, msg::Drop{held.attempt, true});
  }
}

std::string HeadCore::name_for(const msg::Hello& hello) {
  // A worker keeps its name across heads, so that its attempts go on naming it.
  constexpr std::size_t kLongestName = 12;
  const std::string& asked = hello.name;
  if (asked.size() > 1 && asked.size() <= kLongestName && asked.front() == 'w' &&
      asked.find_first_not_of("0123456789", 1) == std::string::npos && !head_.pool.has_name(asked)) {
    head_.workers_named = std::max<std::int64_t>(head_.workers_named, std::stoll(asked.substr(1)) + 1);
    return asked;
  }
  return fmt::format("w{}", head_.workers_named++);
}

void HeadCore::deliver(WorkerId worker, const msg::ToHead& message) {
  const auto is_taken = [&](AttemptId attempt) {
    return std::ranges::any_of(
        experiments_, [&](const auto& entry) { return entry.second->on_message(worker, attempt, message); });
  };
  const auto on_available = [&](const msg::Available& available) {
    if (head_.pool.worker(worker).availability == available.availability) return;
    head_.pool.set_availability(worker, available.availability);
    for (const auto& [id, experiment] : experiments_) experiment->on_availability(worker);
  };
  // Messages of attempts that are over are ignored: a `Drop` is on its way, or will follow the next `Hello`.
  std::visit(Overloaded{[](const msg::Hello& /*hello*/) {}, on_available,
                        [&](const msg::Log& log) {
                          if (!is_taken(log.attempt)) on_logged(worker);
                        },
                        [&](const auto& about_one) { is_taken(about_one.attempt); }},
             message);
}

void HeadCore::on_closed(msg::Route route) {
  const std::optional<WorkerId> worker = head_.links.worker_on(route);
  if (!worker) return;
  // A remote worker hangs up on a head that has long been stopped, and calls again.
  if (head_.clock.now < lenient_until_ && !head_.pool.worker(*worker).machine.local) return;
  lose(*worker, "its connection closed");
}

void HeadCore::lose(WorkerId worker, const std::string& why) {
  head_.links.close(worker);
  for (const auto& [id, experiment] : experiments_) experiment->on_lost(worker, why);
  head_.holds.release_unlisted(worker, {});
  head_.pool.remove(worker);
}

void HeadCore::dismiss_workers() {
  dismissed_ = true;
  for (const auto& [id, worker] : head_.pool.workers()) head_.links.send_now(id, msg::Dismiss{});
}

std::optional<HeadCore::Victim> HeadCore::evict(std::uint64_t seed, bool hard,
                                                std::optional<ExperimentId> only) {
  std::map<std::string, Victim> busy;  // by name, so that a seed picks the same worker in every run
  for (const auto& [experiment_id, experiment] : experiments_) {
    if (only && *only != experiment_id) continue;
    for (const TrialId id : experiment->scope().placements.trials()) {
      const Trial& trial = experiment->roster().at(id);
      const Trial::Attempt& attempt = *trial.attempt();
      if (attempt.closing || attempt.record.program.empty()) continue;
      const CheckpointRecord* checkpoint = experiment->scope().ledger.newest(id);
      for (const WorkerId worker : trial.workers()) {
        if (!head_.pool.takes_trials(worker)) continue;
        Victim& victim = busy[head_.pool.worker(worker).name];
        victim.worker = worker;
        victim.trials.push_back(
            {id, trial.record().progress.iteration(),
             checkpoint != nullptr ? std::optional(checkpoint->name.iteration) : std::nullopt});
      }
    }
  }
  if (busy.empty()) return std::nullopt;
  Victim victim =
      std::next(busy.begin(), static_cast<std::ptrdiff_t>(Tokens(seed).next() % busy.size()))->second;
  head_.pool.mark_evicted(victim.worker, {hard});
  head_.links.send_now(victim.worker, msg::Evict{hard});
  return victim;
}

}  // namespace ratchet::core

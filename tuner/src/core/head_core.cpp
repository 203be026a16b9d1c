#include "core/head_core.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "core/experiment_core.hpp"
#include "core/invariants.hpp"
#include "messages/overloaded.hpp"

namespace ratchet::core {

HeadCore::HeadCore(HeadIo& io, std::uint64_t seed, Seconds worker_timeout, const Clock& clock)
    : io_(io), clock_(clock), tokens_(seed), sessions_(io, clock_, gate_, worker_timeout) {}

HeadCore::~HeadCore() = default;

void HeadCore::set_time(const Clock& clock) {
  // A head that wakes much later than it asked to was stopped, and has not been listening.
  if (clock.now > expected_at_ + sessions_.heartbeat()) {
    const Seconds pause = clock.now - clock_.now;
    sessions_.excuse_pause(pause);
    for (const auto& [id, experiment] : experiments_) experiment->excuse_pause(pause);
    if (pause > sessions_.timeout() / 2) lenient_until_ = clock.now + sessions_.heartbeat();
  }
  expected_at_ = clock.now;
  clock_ = clock;
}

Seconds HeadCore::flush() {
  for (const WorkerId worker : sessions_.sweep()) {
    io_.give_up_on(pool_.worker(worker).machine);
    lose(worker, fmt::format("it was silent for {:g} s", sessions_.timeout()));
  }
  Seconds wake_at = std::min(sessions_.next_sweep_at(), clock_.now + kept_.expire(clock_.unix_time) + 1e-3);
  wake_at = std::min(wake_at, advance_experiments());
  if (clock_.now >= gate_.next_commit_at() && !commit()) wake_at = clock_.now;
  sessions_.flush();
  expected_at_ = std::min(wake_at, gate_.next_commit_at());
  return expected_at_;
}

Seconds HeadCore::advance_experiments() {
  Seconds wake_at = kForever;
  for (const auto& [id, experiment] : experiments_) {
    for (auto& [worker, reason] : experiment->take_diagnoses())
      set_health(worker, Health::set_aside, std::move(reason));
  }
  for (const auto& [id, experiment] : experiments_) wake_at = std::min(wake_at, experiment->review());
  const auto advance = [&](ExperimentId id, ExperimentCore& experiment, Award* award) {
    wake_at = std::min(wake_at, experiment.advance(award, supply_, std::ssize(experiments_)));
    if (!experiment.placed_trials().empty()) turns_[id] = next_turn_++;
  };
  if (experiments_.size() == 1) {
    advance(experiments_.begin()->first, *experiments_.begin()->second, nullptr);
    return wake_at;
  }

  std::vector<Claim> claims;
  for (const auto& [id, experiment] : experiments_)
    claims.emplace_back(experiment->claim().value_or(Claim{})).turn = turns_.at(id);
  if (std::ranges::any_of(claims, [](const Claim& claim) { return claim.is_starving_for_steady(); })) {
    auto claim = claims.begin();
    for (const auto& [id, experiment] : experiments_) claim++->movable = experiment->movable_trials();
  }
  std::vector<Award> awards = arbitrate(pool_, tokens_, claims, kept_.workers());
  auto award = awards.begin();
  for (const auto& [id, experiment] : experiments_) {
    advance(id, *experiment, &*award);
    for (const NodeSlots& unused : award++->places) {
      for (const SlotId slot : unused) pool_.release(slot);
    }
  }
  return wake_at;
}

std::vector<scaling::Need> HeadCore::needs() const {
  std::vector<scaling::Need> needs;
  for (const auto& [id, experiment] : experiments_) {
    const std::optional<Claim> claim = experiment->claim();
    if (!claim || claim->low) continue;
    const std::int64_t trials = claim->wanted - pool_.room(claim->demand, claim->wanted);
    if (trials > 0) needs.push_back({trials, claim->demand, experiment->urgency()});
  }
  return needs;
}

std::vector<scaling::Need> HeadCore::work_on(WorkerId worker, bool only_leaving) const {
  std::vector<scaling::Need> work;
  for (const auto& [id, experiment] : experiments_) {
    const std::int64_t trials = experiment->trials_on(worker, only_leaving);
    if (trials > 0 && experiment->is_placing() && !experiment->rules().is_low_priority())
      work.push_back({trials, experiment->rules().demand, experiment->urgency()});
  }
  return work;
}

void HeadCore::charge(const std::vector<scaling::Charge>& charges) {
  std::map<std::string, WorkerId> workers;
  for (const auto& [id, worker] : pool_.workers()) {
    if (!charges.empty()) workers[worker.machine.instance] = id;
  }
  std::vector<Bill> bills(experiments_.size());
  for (const scaling::Charge& charge : charges) {
    const auto worker = workers.find(charge.instance);
    const std::string name = worker == workers.end() ? "" : pool_.worker(worker->second).name;
    std::vector<double> weights;
    for (const auto& [id, experiment] : experiments_) {
      const std::int64_t trials =
          worker == workers.end() || bills.size() == 1 ? 0 : experiment->trials_on(worker->second, false);
      weights.push_back(static_cast<double>(trials) * pool_.share_of(experiment->rules().demand));
    }
    if (std::reduce(weights.begin(), weights.end()) == 0) std::ranges::fill(weights, 1);
    const double total = std::reduce(weights.begin(), weights.end());
    for (std::size_t index = 0; index < bills.size(); ++index) {
      const double share = weights[index] / total;
      bills[index].amounts[name] += share * charge.amount;
      bills[index].owed += share * charge.owed;
      bills[index].price += share * charge.price;
    }
  }
  auto bill = bills.begin();
  for (const auto& [id, experiment] : experiments_) experiment->charge(*bill++);
}

double HeadCore::paid_until() const {
  double latest = experiments_.empty() ? clock_.unix_time : 0;
  for (const auto& [id, experiment] : experiments_)
    latest = std::max(latest, experiment->record().paid_until);
  return latest;
}

void HeadCore::close_worker(WorkerId worker, std::string reason) {
  set_health(worker, Health::draining, std::move(reason), false);
}

void HeadCore::move_saved_trials(WorkerId worker) {
  for (const auto& [id, experiment] : experiments_) experiment->move_saved_trials(worker);
}

void HeadCore::set_health(WorkerId worker, Health health, std::string reason, bool hands_back) {
  inactive_[pool_.worker(worker).name] = {.health = health, .reason = reason};
  pool_.set_health(worker, health, std::move(reason));
  for (const auto& [id, experiment] : experiments_) experiment->on_health(worker, hands_back);
}

bool HeadCore::drain(const std::string& name) {
  const auto found =
      std::ranges::find(pool_.workers(), name, [](const auto& entry) { return entry.second.name; });
  if (found == pool_.workers().end()) return false;
  if (found->second.health == Health::active)
    set_health(found->first, Health::draining, "`ratchet drain` asked for it");
  return true;
}

void HeadCore::retire(WorkerId worker) {
  if (!pool_.workers().contains(worker)) return;
  pool_.retire(worker);
  sessions_.send(worker, msg::Dismiss{});
}

std::optional<WorkerId> HeadCore::worker_of(AttemptId attempt) const {
  if (const auto found = kept_.all().find(attempt); found != kept_.all().end()) return found->second.worker;
  for (const auto& [id, experiment] : experiments_) {
    if (const std::optional<TrialId> trial = experiment->trial_of(attempt))
      return experiment->placement(*trial).worker;
  }
  return std::nullopt;
}

bool HeadCore::commit() {
  Commit commit;
  for (const auto& [id, experiment] : experiments_) {
    if (std::optional<Writes> writes = experiment->take_writes()) commit.emplace_back(id, std::move(*writes));
  }
  gate_.begin_commit();
  if (commit.empty()) {
    gate_.end_commit();
    return false;
  }
  io_.commit(std::move(commit));
  return true;
}

ExperimentCore& HeadCore::create(Opening opening) {
  const ExperimentId id = opening.id;
  const bool is_news = opening.purpose == Opening::Purpose::run;
  const ExperimentCore::Shared shared{io_, clock_, tokens_, gate_, sessions_, pool_, kept_};
  experiments_.erase(id);
  ExperimentCore& experiment =
      *(experiments_[id] = std::make_unique<ExperimentCore>(shared, std::move(opening)));
  for (const auto& [worker, ignored] : pool_.workers()) experiment.on_joined(worker, workers_named_, is_news);
  return experiment;
}

const ExperimentView& HeadCore::open(Opening opening) {
  workers_named_ = std::max(workers_named_, opening.stored.experiment.workers_named);
  for (const MachineRecord& machine : opening.stored.machines) inactive_.emplace(machine.name, machine);
  turns_[opening.id] = next_turn_++;
  return create(std::move(opening));
}

// In their new sessions the workers get the new plan, and repeat whatever the old core did not store.
void HeadCore::reopen(ExperimentId id, Opening opening) {
  const Program& program = experiments_.at(id)->rules().plan.program;
  opening.id = id;
  opening.files = program.files;
  opening.job = program.job;
  opening.purpose = Opening::Purpose::go_on;
  const ExperimentCore::Handover handover = experiments_.at(id)->hand_over();
  sessions_.break_off_all();
  create(std::move(opening)).take_over(handover);
}

const ExperimentView& HeadCore::experiment(ExperimentId id) const { return *experiments_.at(id); }

void HeadCore::interrupt(ExperimentId id) { experiments_.at(id)->interrupt(); }

const RequestRecord* HeadCore::request(ExperimentId id, RequestRecord asked) {
  return experiments_.at(id)->request(std::move(asked));
}

void HeadCore::revise(ExperimentId id, const Revision& parts, double changed_at) {
  experiments_.at(id)->revise(parts, changed_at);
}

void HeadCore::close(ExperimentId id) {
  if (const auto found = experiments_.find(id);
      found != experiments_.end() && found->second->rules().settings.budget.cost)
    has_closed_cost_budget_ = true;
  experiments_.erase(id);
  turns_.erase(id);
}

void HeadCore::on_arrived(ExperimentId id, TransferId transfer) { experiments_.at(id)->on_arrived(transfer); }

void HeadCore::on_transfer_failed(ExperimentId id, TransferId transfer, const std::string& reason) {
  experiments_.at(id)->on_transfer_failed(transfer, reason);
}

void HeadCore::on_published(ExperimentId id) { experiments_.at(id)->on_published(); }

void HeadCore::on_answer(ExperimentId id, const Answer& answer) { experiments_.at(id)->on_answer(answer); }

void HeadCore::on_frame(msg::Route route, const msg::WorkerFrame& frame) {
  if (logic::HeadSession::is_hello(frame))
    return greet(route, frame.stamp, std::get<msg::Hello>(frame.messages.front()));
  if (!sessions_.admit(route, frame.stamp)) return;
  const WorkerId worker = frame.stamp.worker;
  for (const msg::ToHead& message : frame.messages) deliver(worker, message);
  for (const auto& [id, experiment] : experiments_) experiment->on_heard(worker);
}

void HeadCore::greet(msg::Route route, const msg::Stamp& stamp, const msg::Hello& hello) {
  if (!sessions_.open(route, stamp, tokens_.next())) return;
  const WorkerId worker = stamp.worker;
  if (!pool_.workers().contains(worker)) {
    const std::string name = name_for(hello);
    pool_.add(worker, name, hello.machine);
    if (hello.name != name) inactive_.erase(name);  // It is a new process, which may have been mended.
    if (const auto known = inactive_.find(name); known != inactive_.end())
      pool_.set_health(worker, known->second.health, known->second.reason);
    for (const auto& [id, experiment] : experiments_) experiment->on_joined(worker, workers_named_);
  }
  sessions_.send_now(worker, msg::Welcome{pool_.worker(worker).name, sessions_.heartbeat()});
  if (const std::optional<msg::Evict> order = pool_.worker(worker).eviction)
    sessions_.send_now(worker, *order);
  if (dismissed_ || pool_.worker(worker).retired) sessions_.send_now(worker, msg::Dismiss{});
  for (const auto& [id, experiment] : experiments_) experiment->release_unlisted(worker, hello);
  kept_.release_unlisted(worker, hello);
  for (const msg::HeldAttempt& held : hello.attempts) {
    const auto takes_it = [&](const auto& entry) { return entry.second->attach(worker, held); };
    if (std::ranges::none_of(experiments_, takes_it) && !kept_.attach(worker, held))
      sessions_.send(worker, msg::Drop{held.attempt, true});
  }
}

std::string HeadCore::name_for(const msg::Hello& hello) {
  if (const std::string& given = hello.machine.name; msg::is_worker_name(given)) {
    std::string name = given;
    for (int twin = 2; pool_.has_name(name); ++twin) name = fmt::format("{}-{}", given, twin);
    return name;
  }
  // A worker keeps its name across heads, so that its attempts go on naming it.
  constexpr std::size_t kLongestName = 12;
  const std::string& asked = hello.name;
  if (asked.size() > 1 && asked.size() <= kLongestName && asked.front() == 'w' &&
      asked.find_first_not_of("0123456789", 1) == std::string::npos && !pool_.has_name(asked)) {
    workers_named_ = std::max<std::int64_t>(workers_named_, std::stoll(asked.substr(1)) + 1);
    return asked;
  }
  return fmt::format("w{}", workers_named_++);
}

void HeadCore::deliver(WorkerId worker, const msg::ToHead& message) {
  const auto hand_over = [&](AttemptId token) -> std::optional<std::pair<ExperimentId, TrialId>> {
    for (const auto& [id, experiment] : experiments_) {
      if (const std::optional<TrialId> trial = experiment->on_message(worker, token, message))
        return std::pair(id, *trial);
    }
    return std::nullopt;
  };
  const auto on_log = [&](const msg::Log& log) {
    const auto owner = hand_over(log.attempt);
    owner ? io_.append_log(owner->first, owner->second, log.bytes, worker) : on_logged(worker);
  };
  const auto on_available = [&](const msg::Available& available) {
    if (pool_.worker(worker).availability == available.availability) return;
    pool_.set_availability(worker, available.availability);
    for (const auto& [id, experiment] : experiments_) experiment->on_availability(worker);
  };
  // Messages of attempts that are over are ignored: a `Drop` is on its way, or will follow the next `Hello`.
  std::visit(Overloaded{[](const msg::Hello& /*hello*/) {}, on_available, on_log,
                        [&](const auto& about_one) { hand_over(about_one.attempt); }},
             message);
}

void HeadCore::on_closed(msg::Route route) {
  const std::optional<WorkerId> worker = sessions_.worker_on(route);
  if (!worker) return;
  // A remote worker hangs up on a head that has long been stopped, and calls again.
  if (clock_.now < lenient_until_ && !pool_.worker(*worker).machine.local) return;
  lose(*worker, "its connection closed");
}

void HeadCore::lose(WorkerId worker, const std::string& why) {
  sessions_.close(worker);
  for (const auto& [id, experiment] : experiments_) experiment->on_lost(worker, why);
  kept_.release_unlisted(worker, {});
  pool_.remove(worker);
}

void HeadCore::dismiss_workers() {
  dismissed_ = true;
  for (const auto& [id, worker] : pool_.workers()) sessions_.send_now(id, msg::Dismiss{});
}

std::optional<HeadCore::Victim> HeadCore::evict(std::uint64_t seed, bool hard,
                                                std::optional<ExperimentId> only) {
  std::map<std::string, Victim> busy;  // by name, so that a seed picks the same worker in every run
  for (const auto& [experiment_id, experiment] : experiments_) {
    if (only && *only != experiment_id) continue;
    for (const TrialId id : experiment->placed_trials()) {
      const ExperimentView::Placement placement = experiment->placement(id);
      for (const WorkerId worker : placement.workers) {
        if (!placement.is_training || !pool_.takes_trials(worker)) continue;
        Victim& victim = busy[pool_.worker(worker).name];
        victim.worker = worker;
        victim.trials.push_back(
            {id, experiment->trial(id).progress.iteration(), experiment->checkpoint_iteration(id)});
      }
    }
  }
  if (busy.empty()) return std::nullopt;
  Victim victim =
      std::next(busy.begin(), static_cast<std::ptrdiff_t>(Tokens(seed).next() % busy.size()))->second;
  pool_.mark_evicted(victim.worker, {hard});
  sessions_.send_now(victim.worker, msg::Evict{hard});
  return victim;
}

void HeadCore::check_invariants() const {
  std::size_t held = kept_.all().size();
  for (const auto& [id, experiment] : experiments_) {
    experiment->check_invariants();
    held += experiment->slots().size();
  }
  check_pool(pool_, held);
}

}  // namespace ratchet::core

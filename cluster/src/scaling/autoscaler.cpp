#include "scaling/autoscaler.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace ratchet::scaling {
namespace {

using Kind = Order::Kind;

constexpr double kLaunchesAtLeast = 5;
/// Demand dips between trials, and a place in an engine's queue is not given up for that.
constexpr Seconds kSettling = 3;
constexpr double kRounding = 1e-9;
/// In an engine's queue, a machine waits this long before another source is tried, and four times as long
/// each time that its source has failed.
constexpr Seconds kQueuePatience = 10;
/// A failed probe costs one change-over of one worker, so probes are this many change-overs apart.
constexpr double kProbeSpacing = 5;
/// Once spot capacity is back, this many steady workers go at a time for each spot one that works.
constexpr std::int64_t kReturnRate = 3;

double real(std::int64_t number) { return static_cast<double>(number); }

/// What a worker that only `min_workers` asks for must hold.
Need any_work() { return {1, {Resources()}}; }

}  // namespace

Autoscaler::Autoscaler(Policy policy, std::function<std::string()> new_name, Rentals earlier)
    : policy_(std::move(policy)),
      new_name_(std::move(new_name)),
      roster_(policy_.catalogue, sources_, std::move(earlier), policy_.head_timeout) {}

std::vector<Order> Autoscaler::decide(Seconds now, std::vector<Need> needs, const Workers& workers) {
  now_ = now;
  roster_.observe(now, workers);
  if (roster_.has_listed()) {
    take_stock(workers);
    std::vector<Lack> lacks = lacks_of(std::move(needs), workers);
    grow(lacks);
    keep_minimum();
    make_room(lacks, workers);
    widen(lacks);
    const bool has_steady_to_replace = return_to_spot(workers);
    shrink(census_.all_held >= catalogue().max_workers &&
           std::ranges::any_of(lacks, [](const Lack& lack) { return lack.nodes > kRounding; }));
    if (!is_searching_) sources_.end_search(now_);
    if (is_searching_ || has_steady_to_replace || census_.departing > 0) sought_at_ = now_;
    if (now_ > sought_at_ + kSettling && !sources_.shuns_any(now_)) sources_.end_drought();
  }
  roster_.tend(workers, orders_);
  return std::exchange(orders_, {});
}

void Autoscaler::take_stock(const Workers& workers) {
  census_ = {};
  spares_.clear();
  for (auto& [name, machine] : roster_.machines()) {
    const std::string& type = machine.request.source.type;
    const bool stays = machine.phase <= Phase::working;
    census_.held[type] += machine.is_held() ? 1 : 0;
    census_.all_held += machine.is_held() ? 1 : 0;
    census_.staying[type] += stays ? 1 : 0;
    census_.all_staying += stays ? 1 : 0;
    census_.launching += machine.is_launching() ? 1 : 0;
    census_.working_spot += machine.phase == Phase::working && machine.request.spot ? 1 : 0;
    census_.departing += !stays && machine.is_held() ? 1 : 0;
    if (machine.is_launching() || (stays && !workers.at(name).busy)) spares_.push_back({name, &machine});
  }
  // One that runs is about to join, and may be an earlier head's, with trials in hand.
  std::ranges::stable_sort(spares_, {}, [](const Spare& spare) {
    return std::tuple(spare.machine->is_launching(), spare.machine->is_pending(),
                      spare.machine->request.asked_at);
  });
  is_searching_ = census_.launching > 0;
  is_saving_money_ = false;
}

std::vector<Autoscaler::Lack> Autoscaler::lacks_of(std::vector<Need> needs, const Workers& workers) {
  // The trials of a worker that is leaving are about to need another, and may be among the needs already.
  std::map<Demand, Need> moving;
  for (const auto& [name, worker] : workers) {
    const auto machine = roster_.machines().find(name);
    if (machine == roster_.machines().end() || machine->second.phase <= Phase::working) continue;
    for (const Need& work : worker.work) {
      Need& all = moving.try_emplace(work.demand, Need{0, work.demand, work.urgency}).first->second;
      all = {all.trials + work.trials, work.demand, std::max(all.urgency, work.urgency)};
    }
  }
  for (auto& [demand, work] : moving) {
    work.trials = (work.trials + demand.nodes - 1) / demand.nodes;
    for (const Need& need : needs) work.trials -= need.demand == demand ? need.trials : 0;
  }
  for (const auto& [demand, work] : moving) needs.push_back(work);

  std::vector<Lack> lacks;
  for (const Need& need : needs) {
    if (need.trials <= 0 || catalogue().capacity(need.demand) == 0) continue;
    const auto could_hold = [&](const auto& entry) {
      return entry.second.phase <= Phase::working && holds(entry.second, need.demand) > 0;
    };
    lacks.push_back({need, real(need.trials * need.demand.nodes),
                     std::ranges::count_if(roster_.machines(), could_hold) < need.demand.nodes});
  }
  std::ranges::stable_sort(lacks, std::greater(), [](const Lack& lack) {
    return std::tuple(lack.is_starving, !lack.need.demand.spot, lack.need.urgency);
  });
  return lacks;
}

std::int64_t Autoscaler::holds(const Machine& machine, const Demand& demand) const {
  const WorkerType* type = catalogue().find(machine.request.source.type);
  return type == nullptr ? 0 : type->holds(demand);
}

// The nodes of one trial are on different workers, so a worker takes one node of each trial at most.
void Autoscaler::assign(Spare& spare, Lack& lack) {
  const double room = real(holds(*spare.machine, lack.need.demand));
  const double taken = std::min({lack.nodes, spare.share * room, real(lack.need.trials)});
  if (taken < kRounding) return;
  spare.share -= taken / room;
  lack.nodes -= taken;
  if (spare.machine->phase == Phase::awaited) stop_waiting(spare, lack.need);
}

Autoscaler::Types Autoscaler::with_room(Types types) const {
  std::erase_if(types, [&](const WorkerType* type) {
    const auto held = census_.held.find(type->name);
    return held != census_.held.end() && held->second >= type->max_workers;
  });
  return types;
}

// A steady type that is dearer than a spot one is used only when the trials may not wait any longer.
Autoscaler::Types Autoscaler::types_for(const Need& need) const {
  Types types = catalogue().fitting(need.demand);
  const auto is_spot = [](const WorkerType* type) { return type->spot; };
  if (need.urgency == Urgency::critical) {
    // Small workers must not take the few places that `max_workers` has left.
    const std::int64_t places = std::max<std::int64_t>(catalogue().max_workers - census_.all_staying, 1);
    const std::int64_t each = (need.trials + places - 1) / places;
    std::ranges::stable_sort(types, {}, [&](const WorkerType* type) {
      return std::pair(type->spot, -std::min(type->holds(need.demand), each));
    });
  }
  if (need.urgency >= Urgency::behind) return types;
  const auto is_used_up = [&](const WorkerType* type) {
    const auto staying = census_.staying.find(type->name);
    return !type->spot || (staying != census_.staying.end() && staying->second >= type->max_workers);
  };
  const bool has_waited = now_ >= sources_.drought_began_at() + policy_.spot_wait ||
                          (policy_.spot_wait < kForever && std::ranges::all_of(types, is_used_up));
  if (need.urgency == Urgency::none && has_waited) return types;
  types.erase(std::remove_if(std::ranges::find_if(types, is_spot), types.end(), std::not_fn(is_spot)),
              types.end());
  return types;
}

Autoscaler::Spare* Autoscaler::launch(const Types& types, Urgency urgency, bool is_probe) {
  if (census_.all_held >= catalogue().max_workers) return nullptr;
  const Types open = with_room(types);
  is_searching_ = is_searching_ || !is_probe;
  const double at_once =
      std::max(kLaunchesAtLeast, policy_.upscaling_speed * real(census_.all_staying - census_.launching));
  if (real(census_.launching + 1) > at_once && urgency < Urgency::behind) return nullptr;
  const std::optional<Source> source = sources_.choose(open, now_);
  if (!source) return nullptr;
  const std::string name = new_name_();
  Machine* machine = roster_.launch(name, *source, is_probe);
  if (machine == nullptr) return nullptr;
  orders_.push_back({Kind::start, name, *source});
  for (std::int64_t* count : {&census_.held[source->type], &census_.staying[source->type], &census_.all_held,
                              &census_.all_staying, &census_.launching})
    ++*count;
  return &spares_.emplace_back(Spare{name, machine});
}

// The needs take turns, so that a large sweep does not use up `max_workers` by itself.
void Autoscaler::grow(std::vector<Lack>& lacks) {
  for (Lack& lack : lacks) {
    if (types_for(lack.need).size() < catalogue().fitting(lack.need.demand).size()) is_saving_money_ = true;
    for (Spare& spare : spares_) assign(spare, lack);
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (Lack& lack : lacks) {
      if (lack.nodes < kRounding) continue;
      Spare* spare = launch(types_for(lack.need), lack.need.urgency);
      if (spare == nullptr) continue;
      has_grown = true;
      lack.is_starving = false;
      assign(*spare, lack);
      for (Lack& other : lacks) {
        if (&other != &lack) assign(*spare, other);
      }
    }
  }
}

// An engine with a queue never refuses, so a long wait there counts as a refusal if there is another source.
// With no slack left, so does a slow boot of a spot machine, if a steady one is to be had.
void Autoscaler::stop_waiting(Spare& spare, const Need& need) {
  Machine& machine = *spare.machine;
  const bool is_queued = machine.is_queued();
  if (!is_queued && (need.urgency != Urgency::critical || !machine.request.spot || machine.adopted)) return;
  Types others = with_room(types_for(need));
  const bool may_be_steady = machine.request.spot && !std::ranges::all_of(others, &WorkerType::spot);
  if (const WorkerType* own = catalogue().find(machine.request.source.type);
      std::ranges::count(others, own) == 0)
    others.push_back(own);
  const std::optional<Source> other = sources_.choose(others, now_, &machine.request.source);
  if (!other || (!is_queued && (catalogue().find(other->type)->spot || sources_.failures(*other) > 0)))
    return;
  constexpr int kMostDoublings = 12;
  const int doublings =
      may_be_steady ? 0 : std::min(2 * sources_.failures(machine.request.source), kMostDoublings);
  const Seconds boot = is_queued ? 0 : 2 * roster_.change_over().value_or(0);
  if (now_ < std::max(machine.since, machine.request.asked_at) + boot + std::ldexp(kQueuePatience, doublings))
    return;
  machine.adopted = machine.is_probe = false;
  roster_.give_up(spare.name, machine, is_queued ? "found no room" : "took too long for the deadline");
  spare.share = 0;
}

void Autoscaler::keep_minimum() {
  for (const WorkerType& type : catalogue().types) {
    while (census_.staying[type.name] < type.min_workers && launch({&type}, Urgency::none) != nullptr) {
    }
  }
  while (census_.all_staying < catalogue().min_workers &&
         launch(types_for(any_work()), Urgency::none) != nullptr) {
  }
}

bool Autoscaler::is_above_minimum(const Machine& machine) const {
  const WorkerType* type = catalogue().find(machine.request.source.type);
  return type == nullptr || census_.staying.at(type->name) > type->min_workers;
}

void Autoscaler::drain(const std::string& name, Machine& machine) {
  roster_.drain(machine);
  orders_.push_back({Kind::drain, name});
  --census_.staying[machine.request.source.type];
  --census_.all_staying;
  ++census_.departing;
}

// Trials that none of the machines can hold get the place of one whose type has another.
void Autoscaler::make_room(const std::vector<Lack>& lacks, const Workers& workers) {
  if (census_.all_held < catalogue().max_workers || census_.departing > 0) return;
  const auto starving = std::ranges::find_if(lacks, [&](const Lack& lack) {
    return lack.is_starving && lack.nodes > kRounding &&
           sources_.choose(with_room(types_for(lack.need)), now_);
  });
  if (starving == lacks.end()) return;
  for (const bool busy : {false, true}) {
    for (auto& [name, machine] : roster_.machines()) {
      if (machine.phase == Phase::working && workers.at(name).busy == busy && is_above_minimum(machine) &&
          holds(machine, starving->need.demand) == 0 &&
          (!busy || census_.staying[machine.request.source.type] > 1))
        return drain(name, machine);
    }
  }
}

// With no slack left and no place for another worker, small ones give way to larger steady ones.
void Autoscaler::widen(const std::vector<Lack>& lacks) {
  if (census_.all_held < catalogue().max_workers || census_.departing > 0) return;
  for (const Lack& lack : lacks) {
    if (lack.need.urgency != Urgency::critical) continue;
    Need need = lack.need;  // The new worker must also hold the trials of the one that it replaces.
    for (const auto& [name, machine] : roster_.machines())
      need.trials = std::max(need.trials, lack.need.trials + holds(machine, need.demand));
    const Types types = with_room(types_for(need));
    const std::optional<Source> source = sources_.choose(types, now_);
    if (!source || sources_.failures(*source) > 0) continue;
    const WorkerType& larger = *catalogue().find(source->type);
    std::int64_t places = larger.spot ? 0 : larger.max_workers - census_.held[larger.name];
    double nodes = lack.nodes;
    for (auto& [name, machine] : roster_.machines()) {
      const std::int64_t held = holds(machine, lack.need.demand);
      const std::int64_t gain = larger.holds(lack.need.demand) - held;
      if (places == 0 || nodes < kRounding || held == 0 || gain <= 0 || machine.phase != Phase::working ||
          !is_above_minimum(machine))
        continue;
      drain(name, machine);
      --places;
      nodes -= real(gain);
    }
  }
}

/// What a steady worker does, if all of that could be done on a spot one.
std::optional<Need> Autoscaler::movable_work(const Machine& machine, const Worker& worker) const {
  if (machine.request.spot || !is_above_minimum(machine)) return std::nullopt;
  if (!worker.busy) {  // Only `min_workers` keeps an idle one for so long.
    const bool is_kept =
        now_ > machine.busy_at + policy_.idle_timeout && census_.all_staying <= catalogue().min_workers;
    return is_kept ? std::optional(any_work()) : std::nullopt;
  }
  const auto may_move = [&](const Need& work) {
    const Types types = catalogue().fitting(work.demand);
    return work.urgency != Urgency::critical && std::ranges::any_of(types, [&](const WorkerType* type) {
             return type->spot && type->price <= machine.price;
           });
  };
  if (worker.work.empty() || !std::ranges::all_of(worker.work, may_move)) return std::nullopt;
  return std::ranges::max(worker.work, {}, &Need::urgency);
}

// Only a request shows whether spot capacity is back. Below `max_workers`, a spot worker is started first,
// and the steady one goes when that has joined. At the limit, a steady one has to go first, so that is done
// seldom.
bool Autoscaler::return_to_spot(const Workers& workers) {
  // A probe that waited in an engine's queue has cost more than a change-over.
  if (!probe_cost_ && roster_.joined_at() > probed_at_) probe_cost_ = roster_.joined_at() - probed_at_;
  const Seconds spacing =
      std::max({kProbeSpacing * std::max(roster_.change_over().value_or(0), probe_cost_.value_or(0)),
                kQueuePatience, std::min(policy_.spot_wait, 600.0)});
  const bool is_back = sources_.spot_joined_at() > std::max(sources_.spot_failed_at(), now_ - spacing);
  const bool is_probe_due = now_ >= std::max(probed_at_, sources_.spot_failed_at()) + spacing;
  std::int64_t may_drain = is_back ? kReturnRate * census_.working_spot : is_probe_due ? 1 : 0;
  may_drain -= census_.departing + census_.launching;
  bool has_any = false;
  for (auto& [name, machine] : roster_.machines()) {
    const std::optional<Need> work =
        machine.phase == Phase::working ? movable_work(machine, workers.at(name)) : std::nullopt;
    if (!work) continue;
    has_any = true;
    Types spot = catalogue().fitting(work->demand);
    std::erase_if(spot, [&, price = machine.price](const WorkerType* type) {
      const auto is_shunned = [&](const std::string& zone) {
        return sources_.is_shunned({type->name, zone}, now_);
      };
      return !type->spot || type->price > price || std::ranges::all_of(type->zones, is_shunned);
    });
    const auto stand_in = std::ranges::find_if(spares_, [&](const Spare& spare) {
      return spare.share == 1 && spare.machine->request.spot && holds(*spare.machine, work->demand) > 0;
    });
    if (work->urgency == Urgency::ahead) {
      drain(name, machine);
    } else if (stand_in != spares_.end()) {
      stand_in->share = 0;
      if (!stand_in->machine->is_launching()) drain(name, machine);
    } else if (census_.all_held < catalogue().max_workers) {
      if (Spare* probe = census_.departing == 0 ? launch(spot, Urgency::none, true) : nullptr)
        probe->share = 0;
    } else if (may_drain > 0 && sources_.choose(with_room(spot), now_)) {
      --may_drain;
      probed_at_ = now_;
      probe_cost_.reset();
      drain(name, machine);
    }
  }
  return has_any;
}

void Autoscaler::shrink(bool is_short_of_room) {
  const auto is_surplus = [&](const Spare& spare) {
    return spare.share == 1 && spare.machine->phase <= Phase::working && is_above_minimum(*spare.machine) &&
           (census_.all_staying > catalogue().min_workers || is_short_of_room);
  };
  const auto is_cancellable = [&](const Spare& spare) {
    return is_surplus(spare) && spare.machine->is_pending();
  };
  surplus_since_ = std::ranges::any_of(spares_, is_cancellable) ? std::min(surplus_since_, now_) : kForever;
  // The dearest go first, and of equals the newest.
  std::ranges::reverse(spares_);
  std::ranges::stable_sort(spares_, std::greater(), [](const Spare& spare) {
    return std::pair(spare.machine->is_launching(), spare.machine->price);
  });
  for (Spare& spare : spares_) {
    Machine& machine = *spare.machine;
    const bool is_idle =
        machine.phase == Phase::working &&
        now_ >= machine.busy_at +
                    (is_short_of_room ? std::min(kSettling, policy_.idle_timeout) : policy_.idle_timeout);
    if (!is_surplus(spare) || !(is_idle || (machine.is_pending() && now_ >= surplus_since_ + kSettling)))
      continue;
    is_idle ? roster_.drain(machine) : roster_.cancel(machine);
    --census_.staying[machine.request.source.type];
    --census_.all_staying;
  }
}

void Autoscaler::expire_idle() {
  for (auto& [name, machine] : roster_.machines()) machine.busy_at = -kForever;
}

bool Autoscaler::is_starting_any() const {
  return std::ranges::any_of(roster_.machines(),
                             [](const auto& entry) { return entry.second.is_launching(); });
}

std::string Autoscaler::problem() const {
  if (!roster_.list_problem().empty()) return roster_.list_problem();
  const std::string pending = roster_.pending_reason();
  if (!pending.empty() && !sources_.is_pausing(now_)) return "a worker is pending: " + pending;
  const std::string refusals = sources_.problem();
  const bool is_waiting = !refusals.empty() && sources_.drought_began_at() < kForever && is_saving_money_;
  return refusals +
         (is_waiting ? "; steady workers are used only when `spot_wait` or the deadline says so" : "");
}

}  // namespace ratchet::scaling

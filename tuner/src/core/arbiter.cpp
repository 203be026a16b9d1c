#include "core/arbiter.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

namespace ratchet::core {
namespace {

class Deal {
 public:
  Deal(const Pool& pool, Tokens& tokens, const std::vector<Claim>& claims)
      : tokens_(tokens), claims_(claims), awards_(claims.size()) {
    if (std::ranges::none_of(pool.workers(), [](const auto& entry) { return entry.second.machine.spot; }))
      return;
    for (const auto& [id, worker] : pool.workers()) {
      if (!worker.machine.spot) steady_.insert(id);
    }
  }

  std::vector<Award>& awards() { return awards_; }
  std::int64_t unmet(std::size_t index) const {
    return claims_[index].wanted - std::ssize(awards_[index].places);
  }

  /// Serves the claims of one priority in turn, until each is met or does not fit.
  void serve(Pool& pool, bool low, const std::function<void(const Claim&)>& on_starving = {}) {
    std::set<std::tuple<double, bool, std::uint64_t, std::size_t>> line;
    const auto trials_of = [&](std::size_t index) {
      return claims_[index].placed + std::ssize(awards_[index].places);
    };
    const auto line_up = [&](std::size_t index) {
      const Claim& claim = claims_[index];
      if (claim.low == low && unmet(index) > 0)
        line.emplace(static_cast<double>(trials_of(index) * claim.demand.nodes) * pool.share_of(claim.demand),
                     claim.demand.spot && !steady_.empty(), claim.turn, index);
    };
    for (std::size_t index = 0; index < claims_.size(); ++index) line_up(index);
    while (!line.empty()) {
      const std::size_t index = std::get<3>(line.extract(line.begin()).value());
      const Claim& claim = claims_[index];
      if (pool.room(claim.demand, 1) > 0) {
        const NodeSlots& slots = awards_[index].places.emplace_back(new_slots(tokens_, claim.demand));
        if (!claim.demand.spot || steady_.empty() || !pool.acquire(slots, claim.demand, steady_))
          pool.acquire(slots, claim.demand);
        line_up(index);
      } else if (on_starving && trials_of(index) == 0) {
        on_starving(claim);
      }
    }
  }

 private:
  Tokens& tokens_;
  const std::vector<Claim>& claims_;
  std::vector<Award> awards_;
  std::set<WorkerId> steady_;  ///< empty unless the pool has spot workers too
};

/// None unless there are enough for a whole trial. Room on them only grows, so the choice tends to stay.
std::vector<WorkerId> nearest_to_fitting(const Pool& pool, const Demand& demand,
                                         const std::set<WorkerId>& occupied) {
  std::vector<std::tuple<Milli, Milli, WorkerId>> suited;
  for (const auto& [id, worker] : pool.workers()) {
    if (worker.reserved || !pool.takes_trials(id) || occupied.contains(id) || !suits(demand, worker.machine))
      continue;
    const Resources missing = worker.free.shortfall(demand.each);
    suited.emplace_back(missing.total(kGpu), missing.total(kCpu), id);
  }
  if (std::ssize(suited) < demand.nodes) return {};
  std::partial_sort(suited.begin(), suited.begin() + demand.nodes, suited.end());
  std::vector<WorkerId> chosen;
  while (std::ssize(chosen) < demand.nodes) chosen.push_back(std::get<2>(suited[chosen.size()]));
  return chosen;
}

/// Deals again in a copy of the pool, first without the low trials that are leaving and then without any.
/// Those that no longer fit in it must yield. Returns the workers on which room is being made.
std::set<WorkerId> make_room(const Pool& real, Deal& deal, const std::vector<Claim>& claims) {
  Pool pool = real;
  Deal rehearsal = deal;
  for (const bool leaving : {true, false}) {
    for (const Claim& claim : claims) {
      for (const Claim::Tenant& tenant : claim.tenants) {
        if (tenant.leaving != leaving) continue;
        for (const SlotId slot : tenant.slots) pool.release(slot);
      }
    }
    rehearsal.serve(pool, false);
  }

  std::set<WorkerId> wanted;
  for (const Award& award : rehearsal.awards()) {
    for (const NodeSlots& slots : award.places) {
      for (const SlotId slot : slots) {
        if (!real.has_slot(slot)) wanted.insert(pool.slot(slot).worker);
      }
    }
  }
  const auto may_stay = [&](SlotId slot) {
    return !wanted.contains(real.slot(slot).worker) || pool.fits(real.slot(slot));
  };
  for (std::size_t index = 0; index < claims.size(); ++index) {
    for (const Claim::Tenant& tenant : claims[index].tenants) {
      if (tenant.leaving) continue;
      if (std::ranges::all_of(tenant.slots, may_stay)) {
        for (const SlotId slot : tenant.slots) pool.adopt(slot, real.slot(slot));
      } else {
        deal.awards()[index].to_yield.push_back(tenant.trial);
      }
    }
  }
  return wanted;
}

/// Has as many trials move from this steady worker to spot ones as `demand` needs room there.
void clear_for(const Demand& demand, WorkerId worker, const Pool& pool, Deal& deal,
               const std::vector<Claim>& claims) {
  Resources free = pool.worker(worker).free;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    const auto could_take_them = [&](const auto& entry) {
      return entry.second.machine.spot && pool.takes_trials(entry.first) &&
             suits(claims[index].demand, entry.second.machine);
    };
    if (std::ranges::none_of(pool.workers(), could_take_them)) continue;
    for (const Claim::Tenant& tenant : claims[index].movable) {
      for (const SlotId slot : tenant.slots) {
        if (pool.slot(slot).worker != worker || free.fits(demand.each)) continue;
        free.give_back(pool.slot(slot).granted);
        if (!tenant.leaving) deal.awards()[index].to_yield.push_back(tenant.trial);
      }
    }
  }
}

}  // namespace

NodeSlots new_slots(Tokens& tokens, const Demand& demand) {
  NodeSlots slots;
  while (std::ssize(slots) < demand.nodes) slots.push_back(SlotId{tokens.next()});
  return slots;
}

std::vector<Award> arbitrate(Pool& pool, Tokens& tokens, const std::vector<Claim>& claims,
                             const std::set<WorkerId>& occupied) {
  Deal deal(pool, tokens, claims);
  std::set<WorkerId> set_aside;
  const auto reserve_all = [&](bool reserved) {
    for (const WorkerId worker : set_aside) pool.set_reserved(worker, reserved);
  };
  deal.serve(pool, false, [&](const Claim& claim) {
    for (const WorkerId worker : nearest_to_fitting(pool, claim.demand, occupied)) {
      set_aside.insert(worker);
      pool.set_reserved(worker, true);
      if (claim.is_starving_for_steady()) clear_for(claim.demand, worker, pool, deal, claims);
    }
  });
  reserve_all(false);

  bool crowded = false;
  for (std::size_t index = 0; index < claims.size(); ++index)
    crowded = crowded || (!claims[index].low && deal.unmet(index) > 0);
  if (crowded && std::ranges::any_of(claims, [](const Claim& claim) { return !claim.tenants.empty(); }))
    set_aside.merge(make_room(pool, deal, claims));

  reserve_all(true);
  deal.serve(pool, true);
  reserve_all(false);
  return std::move(deal.awards());
}

}  // namespace ratchet::core

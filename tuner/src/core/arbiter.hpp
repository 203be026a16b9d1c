#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include <ratchet/trial_observer.hpp>

#include "core/pool.hpp"
#include "core/tokens.hpp"

namespace ratchet::core {

/// Names a slot for each node.
NodeSlots new_slots(Tokens& tokens, const Demand& demand);

/// What one experiment has and wants of a pool that it shares.
struct Claim {
  struct Tenant {
    TrialId trial{};
    NodeSlots slots;
    bool leaving = false;
  };

  Demand demand;
  std::int64_t wanted = 0;  ///< further trials
  std::int64_t placed = 0;
  std::uint64_t turn = 0;  ///< when it was opened or last placed a trial; lower is earlier
  bool low = false;
  std::vector<Tenant> tenants;  ///< of a low claim
  /// Trials that are saved and could go on on spot workers. They are listed only while another claim starves.
  std::vector<Tenant> movable;

  bool is_starving_for_steady() const { return !low && !demand.spot && wanted > 0 && placed == 0; }
};

struct Award {
  std::vector<NodeSlots>
      places;  ///< the slots of each trial that it may place; they are acquired in the pool
  std::vector<TrialId> to_yield;
};

/// Shares out the pool's free room; one award for each claim.
///
/// The next place goes to the claim that has the smallest part of the pool, and among equals to the one that
/// has waited longest. A claim that has nothing and does not fit gets the workers that are nearest to fitting
/// it set aside, unless they are `occupied` for good. Low claims get what is left, and must yield whatever a
/// normal claim could use. A claim that may use spot workers takes those first, and leaves a steady one to a
/// starving claim that may not.
std::vector<Award> arbitrate(Pool& pool, Tokens& tokens, const std::vector<Claim>& claims,
                             const std::set<WorkerId>& occupied);

}  // namespace ratchet::core

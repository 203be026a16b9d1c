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
/// normal claim could use.
std::vector<Award> arbitrate(Pool& pool, Tokens& tokens, const std::vector<Claim>& claims,
                             const std::set<WorkerId>& occupied);

}  // namespace ratchet::core

#pragma once

#include <cstdint>
#include <vector>

#include "messages/ids.hpp"

namespace ratchet::core {

/// The training that an experiment still has to do, in seconds of one slot.
struct WorkLeft {
  std::vector<Seconds> begun;  ///< the rest of each trial that has results
  double fresh = 0;            ///< the trials that have none, or are still to be made
  Seconds each = 0;            ///< of those
  Seconds overrun = 0;         ///< the last of those may take this much longer than the others
  Seconds planned = 0;         ///< the scheduler's own reckoning of all but `begun`
  bool may_narrow = false;     ///< the trials may run out, so that a single one spends the last of the budget
  Seconds late_leader = 0;     ///< a paused trial may go on for so long when all others are done
  Seconds budget = kForever;   ///< the rest of `budget.iterations`, which cuts trials short
  Seconds step = 0;            ///< of the slowest trial

  /// How long it takes if each trial goes to the first of these slots that is free.
  Seconds time_on(std::int64_t slots) const;
};

}  // namespace ratchet::core

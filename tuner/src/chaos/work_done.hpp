#pragma once

#include <cstdint>
#include <optional>

#include "store/reader.hpp"

namespace ratchet::chaos {

/// How far an experiment has come. Faults are paced by iterations and not by the clock, so that they spread
/// over a run of any speed.
struct WorkDone {
  struct Running {
    std::int64_t trial = 0;
    std::int64_t iteration = 0;
    Seconds step = 0;  ///< what its last step took
  };

  std::int64_t iterations = 0;     ///< of all trials, without those that clones have inherited
  double expected = 0;             ///< a guess at `iterations` when the experiment ends
  std::int64_t longest = 0;        ///< the highest iteration of any trial
  bool any_settled = false;        ///< some trial with results has ended or is paused
  std::optional<Running> running;  ///< the running trial that has come furthest
};

/// `last_iteration` is that of `stop` or `max_t`, and the largest number if there is none.
WorkDone work_done(store::Reader& reader, std::int64_t last_iteration);

}  // namespace ratchet::chaos

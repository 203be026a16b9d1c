#pragma once

#include <optional>
#include <vector>

#include <ratchet/config.hpp>
#include <ratchet/metrics.hpp>
#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// All that is known of one trial, as plain data.
struct Observation {
  TrialId trial{};
  Config config;
  std::vector<Report> curve;       ///< by iteration; reports that were rolled back are left out
  Metrics metrics;                 ///< of its newest result
  std::optional<Outcome> outcome;  ///< none while it may still go on
  bool paused = false;
  /// False for a trial of another experiment. That may guide the search, but its config does not count as
  /// tried, its id means nothing here, and no event of it follows.
  bool own = true;
  std::optional<TrialId> repeat_of;
  /// Tells the other experiments apart. Only losses of one source can be compared.
  std::int64_t source = 0;
};

}  // namespace ratchet

#pragma once

#include <set>

#include "cutoff.hpp"

namespace ratchet::schedulers {

/// What `auto` knows of one rung, and of the stage of training that leads up to it.
struct AutoRung {
  std::int64_t entered = 0;  ///< trials that began the stage, less those that came to nothing after the first
  std::int64_t training = 0;                                     ///< in the stage now
  std::int64_t pausing = 0;                                      ///< judged here, and not yet saved
  std::set<std::pair<double, TrialId>> paused;                   ///< by score
  double best_passed = std::numeric_limits<double>::infinity();  ///< the lowest loss that went on

  Quantile quarter{4};
  Cutoff third{3};
  Contest contest;  ///< only for results with criteria, whose places are then their scores

  // Of the trials that were in the best quarter here, and have reached the next rung.
  std::int64_t followed = 0;
  std::int64_t relapsed = 0;  ///< they were then no better, and no longer in that quarter

  /// Whether a lead here is mostly luck, as it is while all trials are still at chance level.
  bool is_noise() const { return relapsed >= 2 && 2 * relapsed >= followed; }

  void follow(double loss, double next_loss) {
    if (quarter.size() == 0 || quarter.beats(loss)) return;
    ++followed;
    if (next_loss >= std::max(loss, quarter.cut())) ++relapsed;
  }

  static void fields(auto& self, auto& archive) {
    archive(self.entered, self.training, self.pausing, self.paused, self.best_passed, self.quarter,
            self.third, self.contest, self.followed, self.relapsed);
  }
};

}  // namespace ratchet::schedulers

#pragma once

#include <span>

namespace ratchet::search {

/// One stretch of a trial's training, up to its next rung.
struct Stage {
  double cost = 0;      ///< in units of the loss
  double surprise = 0;  ///< the deviation of what it will change in the expected final loss
};

/// Suppose that a trial may be dropped after any stage, in favour of a loss that is already in hand. This is
/// how far that loss must lie above the trial's expected final loss for the first stage to pay. Added to the
/// expected loss it is the trial's Gittins index, and it is optimal to train the trial with the lowest.
double gittins_margin(std::span<const Stage> stages);

}  // namespace ratchet::search

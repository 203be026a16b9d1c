#pragma once

#include "report/live_state.hpp"

namespace ratchet::core {
class ExperimentCore;
}

namespace ratchet::view {

/// Its cost does not grow with the number of trials.
report::LiveState live_state_of(const core::ExperimentCore& experiment);

}  // namespace ratchet::view

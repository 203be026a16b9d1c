#pragma once

#include "report/live_state.hpp"

namespace ratchet::core {
class ExperimentView;
}

namespace ratchet::view {

/// Its cost does not grow with the number of trials.
report::LiveState live_state_of(const core::ExperimentView& experiment);

}  // namespace ratchet::view

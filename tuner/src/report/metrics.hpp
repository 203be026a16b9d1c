#pragma once

#include <ratchet/metrics.hpp>

#include "messages/progress.hpp"

namespace ratchet::report {

/// Returns the trainable's metrics and then Ratchet's own four, which replace any of the same name. Before
/// the first step there are none.
Metrics metrics_of(const Result& result);

}  // namespace ratchet::report

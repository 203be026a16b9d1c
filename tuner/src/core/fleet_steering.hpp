#pragma once

#include <vector>

#include "core/head_core.hpp"
#include "scaling/autoscaler.hpp"

namespace ratchet::core {

/// One look at a fleet, which a head takes every `tick` seconds. The autoscaler hears what the core needs and
/// has, and the core gets its bill. Returns the orders that are for the provider: `list`, `start` and `stop`.
std::vector<scaling::Order> steer_fleet(HeadCore& core, scaling::Autoscaler& autoscaler, Seconds now,
                                        Seconds tick);

}  // namespace ratchet::core

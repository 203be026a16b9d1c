#pragma once

#include "messages/ids.hpp"

namespace ratchet::core {

/// The time, as the core was last told it.
struct Clock {
  Seconds now = 0;
  double unix_time = 0;
};

}  // namespace ratchet::core

#pragma once

#include <cstdint>
#include <limits>

#include "messages/ids.hpp"

namespace ratchet::script {

/// A busy machine explains any shorter pause.
inline constexpr Seconds kLeastPause = 0.03;

/// When a script did something. Its output and its writes come in one order, which is exact. Their times are
/// only those at which they were noticed.
struct Moment {
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  std::int64_t order = 0;
  Seconds time = 0;
};

}  // namespace ratchet::script

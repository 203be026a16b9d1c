#pragma once

#include <cstdint>
#include <string>

#include "messages/ids.hpp"

namespace ratchet::msg {

/// In place of `Drop`: the attempt is over, but its runner and its files stay until a `Drop` comes. The
/// worker repeats this in its `Hello`, so a restarted head knows of it without a record of its own.
struct Keep {
  AttemptId attempt{};
  std::string experiment;  ///< its name
  std::int64_t trial = 0;
  double until = kForever;  ///< Unix time
};

}  // namespace ratchet::msg

#pragma once

#include <optional>
#include <string>

#include "messages/to_head.hpp"

namespace ratchet::core {

/// What a provider adds to the pool.
struct Supply {
  std::optional<msg::Machine> machine;  ///< if that is known
  std::string problem;                  ///< why it adds none just now
};

}  // namespace ratchet::core

#pragma once

#include <optional>
#include <string>

#include "scaling/catalogue.hpp"

namespace ratchet::core {

/// What a provider adds to the pool.
struct Supply {
  scaling::Catalogue catalogue;        ///< it has no types if there is no provider
  std::string problem;                 ///< why it adds none just now
  std::optional<Seconds> change_over;  ///< from a worker's start until it joins
  Seconds tick = 0;                    ///< the time between two looks at the fleet
};

}  // namespace ratchet::core

#pragma once

#include <optional>

#include "model/surrogate.hpp"

namespace ratchet::search {

struct Thoroughness {
  int candidates = 0;
  int climbs = 0;  ///< from how many of the best candidates to search further
};

/// The untried point with the highest expected improvement that the search meets; none if it meets none.
std::optional<Point> most_promising(const Layout& layout, const History& history, const Surrogate& surrogate,
                                    Thoroughness thoroughness, Random& random);

}  // namespace ratchet::search

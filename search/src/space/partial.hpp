#pragma once

#include <optional>

#include "space/layout.hpp"

namespace ratchet::search {

// A partial point has some of a config's values, as an entry of `first` does.

/// A parameter that is given although no choice of the missing ones would let it be in the config.
std::optional<std::size_t> unmet_condition(const Layout& layout, const Point& partial);

/// Whether `point` has every value that `partial` gives.
bool extends(const Point& point, const Point& partial);

/// Draws the missing values, so that the given ones stay in the config. There must be no unmet condition.
/// The point breaks a rule only if many draws all do.
Point complete(const Layout& layout, const Point& partial, Random& random);

}  // namespace ratchet::search

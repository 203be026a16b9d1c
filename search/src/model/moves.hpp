#pragma once

#include <vector>

#include "gp/kernel.hpp"
#include "gp/minimise.hpp"
#include "space/layout.hpp"

// The ways in which a search for the next config gets from one point to others.
namespace ratchet::search {

/// A random step of about `scale` times each feature's length, which stays in the box.
Point jiggled(const Layout& layout, Point point, double scale, const gp::ArrayXd& lengths, const gp::Box& box,
              Random& random);

/// The points that differ by one step of an int, or in one choice.
std::vector<Point> neighbours(const Layout& layout, const Point& point, Random& random);

}  // namespace ratchet::search

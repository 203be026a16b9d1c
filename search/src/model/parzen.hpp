#pragma once

#include <vector>

#include "space/layout.hpp"

namespace ratchet::search {

/// A density over a space: one bump around each of some points, plus a uniform part. A bump spans all
/// parameters at once, so it keeps what they have to do with each other.
class Parzen {
 public:
  enum class Weights : std::uint8_t { equal, by_rank };

  /// Bumps narrow as `trials` grows. The layout must outlive this object.
  Parzen(const Layout& layout, const std::vector<const Point*>& points, Weights weights, std::size_t trials);

  Point draw(Random& random) const;
  /// Relative to the uniform density.
  double log_density(const Point& point) const;

 private:
  /// A unit position or a category for each varying parameter, or kAbsent.
  std::vector<double> positions_of(const Point& point) const;

  struct Bump {
    std::vector<double> centre;
    std::vector<double> log_scales;  ///< that make each factor a density on [0, 1]
    double weight = 0;
  };

  const Layout* layout_;
  std::vector<double> widths_;  ///< of a number; for a choice, the chance that it is drawn anew
  std::vector<Bump> bumps_;
  double total_weight_ = 1;  ///< the uniform part has 1
};

}  // namespace ratchet::search

#pragma once

#include <limits>
#include <vector>

#include "gp/improvement.hpp"
#include "gp/minimise.hpp"
#include "model/surrogate.hpp"

namespace ratchet::search {

struct Scored {
  static constexpr double kWorthless = -std::numeric_limits<double>::infinity();

  Point point;
  double score = kWorthless;  ///< the logarithm of the expected improvement; a tried point is worthless
};

/// A search for the untried point with the highest expected improvement.
class Acquisition {
 public:
  /// Over the best trial, anywhere. The arguments must outlive this object.
  Acquisition(const Layout& layout, const History& history, const Surrogate& surrogate, Random& random);

  /// From now on over this trial, and only in a box around it.
  void confine_to(const Rated& centre);

  /// Each scores `count` draws, and climbs from the best `climbs` of them.
  Scored best_anywhere(int count, int climbs) const;
  Scored best_near_leaders(int count, int climbs) const;

 private:
  Scored best_from(std::vector<Point> points, int climbs) const;
  std::vector<Scored> score(std::vector<Point> points) const;
  gp::LogImprovement improvement(const gp::Normal& prediction) const;
  Scored climb(Scored best) const;
  Point jiggled(Point point, double scale) const;
  Point slide(Point point) const;
  std::vector<Point> neighbours(const Point& point) const;

  const Layout* layout_;
  const History* history_;
  const Surrogate* surrogate_;
  Random* random_;
  std::vector<Rated> leaders_;  ///< the first is the one to beat
  gp::Box box_;
};

inline Scored better(Scored one, Scored other) {
  return other.score > one.score ? std::move(other) : std::move(one);
}

}  // namespace ratchet::search

#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "gp/improvement.hpp"
#include "gp/minimise.hpp"
#include "model/surrogate.hpp"

namespace ratchet::search {

struct Scored {
  static constexpr double kWorthless = -std::numeric_limits<double>::infinity();

  Point point;
  double score =
      kWorthless;  ///< the logarithm of the expected improvement, unless it is tried or breaks a rule

  std::optional<Point> untried() const { return score > kWorthless ? std::optional(point) : std::nullopt; }
};

/// A search for the untried point with the highest expected improvement.
class Acquisition {
 public:
  /// Over the best trial, anywhere. The arguments must outlive this object.
  Acquisition(const Layout& layout, const History& history, const Surrogate& surrogate, Random& random);

  /// From now on over this trial, and only in a box around it. `radius` is half its side, at the mean length
  /// scale.
  void confine_to(const Rated& centre, double radius);

  /// The whole search when trials may stop early. It mostly stays near the leader: a doubt about far regions
  /// is one about their final losses, and trials that are dropped at the first rung would never settle it.
  Scored best_for_early_stopping(int count, int climbs);

  /// Each scores `count` draws, and climbs from the best `climbs` of them.
  Scored best_anywhere(int count, int climbs) const;
  Scored best_near_leaders(int count, int climbs) const;

 private:
  Scored best_from(std::vector<Point> points, int climbs) const;
  std::vector<Scored> score(std::vector<Point> points) const;
  gp::LogImprovement improvement(const gp::Normal& prediction) const;
  Scored climb(Scored best) const;
  Point slide(Point point) const;

  const Layout* layout_;
  const History* history_;
  const Surrogate* surrogate_;
  Random* random_;
  std::vector<Rated> leaders_;  ///< the first is the one to beat
  gp::Box box_;
  double boldness_ = 1;  ///< multiplies every predicted deviation
};

inline Scored better(Scored one, Scored other) {
  return other.score > one.score ? std::move(other) : std::move(one);
}

}  // namespace ratchet::search

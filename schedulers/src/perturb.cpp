#include "perturb.hpp"

#include <algorithm>

namespace ratchet::schedulers {
namespace {

constexpr double kMove = 0.1;

double moved(const search::Axis& axis, double coordinate, double direction) {
  const double next = axis.from_unit(std::clamp(axis.to_unit(coordinate) + direction * kMove, 0.0, 1.0));
  if (axis.continuous() || next != coordinate) return next;
  return std::clamp(coordinate + direction, 0.0, axis.levels() - 1);
}

search::Point varied(const search::Layout& layout, search::Point point, double resample_probability,
                     search::Random& random) {
  for (const std::size_t index : layout.varying()) {
    if (random.uniform() < resample_probability) {
      point[index] = search::kAbsent;
    } else if (!search::absent(point[index]) && !layout.axis(index).categorical()) {
      point[index] = moved(layout.axis(index), point[index], random.below(2) == 0 ? -1 : 1);
    }
  }
  layout.settle(point, random);
  return point;
}

}  // namespace

search::Point perturb(const search::Layout& layout, const search::Point& point, double resample_probability,
                      search::Random& random) {
  constexpr int kMostDraws = 2000;
  for (int draws = 0; draws < kMostDraws; ++draws) {
    search::Point next = varied(layout, point, resample_probability, random);
    if (layout.allows(next)) return next;
  }
  return layout.allows(point) ? point : layout.draw(random);
}

}  // namespace ratchet::schedulers

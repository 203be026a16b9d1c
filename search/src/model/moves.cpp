#include "model/moves.hpp"

#include <algorithm>

namespace ratchet::search {
namespace {

constexpr int kMostAlternatives = 16;
/// In many dimensions, a step in all of them at once rarely gains.
constexpr double kMostJiggled = 20;

}  // namespace

Point jiggled(const Layout& layout, Point point, double scale, const gp::ArrayXd& lengths, const gp::Box& box,
              Random& random) {
  const auto& varying = layout.varying();
  const double share = std::min(1.0, kMostJiggled / static_cast<double>(varying.size()));
  for (gp::Index feature = 0; feature < std::ssize(varying); ++feature) {
    const Axis& axis = layout.axis(varying[feature]);
    double& coordinate = point[varying[feature]];
    if (absent(coordinate) || random.uniform() > share) continue;
    if (axis.categorical()) {
      if (random.uniform() < scale + 0.1) coordinate = kAbsent;
    } else {
      const double step = scale * std::min(lengths[feature], 2.0) * random.normal();
      coordinate =
          axis.from_unit(std::clamp(axis.to_unit(coordinate) + step, box.low[feature], box.high[feature]));
    }
  }
  layout.settle(point, random);
  return point;
}

std::vector<Point> neighbours(const Layout& layout, const Point& point, Random& random) {
  std::vector<Point> points;
  for (const std::size_t index : layout.varying()) {
    const Axis& axis = layout.axis(index);
    if (absent(point[index]) || axis.continuous()) continue;
    const auto add = [&](double coordinate) {
      if (coordinate < 0 || coordinate >= axis.levels() || coordinate == point[index]) return;
      points.emplace_back(point)[index] = coordinate;
      layout.settle(points.back(), random);
    };
    if (!axis.categorical()) {
      add(point[index] - 1);
      add(point[index] + 1);
      continue;
    }
    for (int i = 0; i < kMostAlternatives; ++i) {
      add(axis.levels() <= kMostAlternatives ? i : axis.from_unit(random.uniform()));
    }
  }
  return points;
}

}  // namespace ratchet::search

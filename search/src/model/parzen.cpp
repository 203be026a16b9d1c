#include "model/parzen.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ratchet::search {
namespace {

/// The logarithm of the factor that makes exp(-score² / 2) a density on [0, 1].
double log_scale(double centre, double width) {
  const double spread = width * std::numbers::sqrt2;
  const double inside = (std::erf((1 - centre) / spread) + std::erf(centre / spread)) / 2;
  return -std::log(inside * spread / std::numbers::inv_sqrtpi);
}

}  // namespace

Parzen::Parzen(const Layout& layout, const std::vector<const Point*>& points, Weights weights,
               std::size_t trials)
    : layout_(&layout) {
  const double width = std::max(0.2 * std::pow(static_cast<double>(trials) / 10, -0.6), 0.01);
  for (const std::size_t index : layout.varying()) {
    const Axis& axis = layout.axis(index);
    // An int's bump must reach its neighbours.
    widths_.push_back(axis.categorical() ? 0.2 + width
                                         : std::max(width, axis.continuous() ? 0 : 0.4 / axis.levels()));
  }
  const auto count = static_cast<double>(points.size());
  for (const Point* point : points) {
    const auto rank = static_cast<double>(bumps_.size());
    Bump bump{positions_of(*point), {}, weights == Weights::equal ? 1 : 2 * (count - rank) / (count + 1)};
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      bump.log_scales.push_back(
          layout.axis(layout.varying()[i]).categorical() ? 0 : log_scale(bump.centre[i], widths_[i]));
    }
    total_weight_ += bump.weight;
    bumps_.push_back(std::move(bump));
  }
}

std::vector<double> Parzen::positions_of(const Point& point) const {
  std::vector<double> positions;
  for (const std::size_t index : layout_->varying()) {
    const Axis& axis = layout_->axis(index);
    positions.push_back(absent(point[index]) || axis.categorical() ? point[index]
                                                                   : axis.to_unit(point[index]));
  }
  return positions;
}

Point Parzen::draw(Random& random) const {
  double left = random.uniform() * total_weight_;
  auto bump = bumps_.begin();
  for (; bump != bumps_.end() && left >= bump->weight; ++bump) left -= bump->weight;
  Point point(layout_->size(), kAbsent);
  for (std::size_t i = 0; bump != bumps_.end() && i < widths_.size(); ++i) {
    const std::size_t index = layout_->varying()[i];
    const double centre = bump->centre[i];
    if (absent(centre)) continue;
    if (layout_->axis(index).categorical()) {
      if (random.uniform() >= widths_[i]) point[index] = centre;
      continue;
    }
    double unit = -1;
    while (unit < 0 || unit > 1) unit = centre + widths_[i] * random.normal();
    point[index] = layout_->axis(index).from_unit(unit);
  }
  layout_->settle(point, random);
  return point;
}

double Parzen::log_density(const Point& point) const {
  const std::vector<double> positions = positions_of(point);
  std::vector<double> logs{0};
  for (const Bump& bump : bumps_) {
    double sum = std::log(bump.weight);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      if (absent(positions[i]) || absent(bump.centre[i])) continue;
      const Axis& axis = layout_->axis(layout_->varying()[i]);
      if (axis.categorical()) {
        sum += std::log(widths_[i] + (positions[i] == bump.centre[i] ? (1 - widths_[i]) * axis.levels() : 0));
      } else {
        const double score = (positions[i] - bump.centre[i]) / widths_[i];
        sum += bump.log_scales[i] - score * score / 2;
      }
    }
    logs.push_back(sum);
  }
  const double highest = std::ranges::max(logs);
  double total = 0;
  for (const double log : logs) total += std::exp(log - highest);
  return highest + std::log(total / total_weight_);
}

}  // namespace ratchet::search

#include "model/features.hpp"

#include <algorithm>

namespace ratchet::search {

gp::VectorXd features_of(const Layout& layout, const Point& point) {
  gp::VectorXd features(layout.varying().size());
  gp::Index feature = 0;
  for (const std::size_t index : layout.varying()) {
    const Axis& axis = layout.axis(index);
    if (axis.categorical()) {
      features[feature++] = gp::kFirstCategory + (absent(point[index]) ? -1 : point[index]);
    } else {
      features[feature++] = absent(point[index]) ? 0.5 : axis.to_unit(point[index]);
    }
  }
  return features;
}

gp::VectorXd features_of(const Layout& layout, const Record& record) {
  if (record.outside.empty()) return features_of(layout, record.point);
  return gp::VectorXd::Map(record.outside.data(), std::ssize(record.outside));
}

Record record_of(const Layout& layout, const Config& config, Random& random) {
  Record record{layout.point(config)};
  if (layout.whole(record.point)) return record;
  const gp::VectorXd known = features_of(layout, record.point);
  for (const std::size_t index : layout.varying()) {
    double& feature = record.outside.emplace_back(known[std::ssize(record.outside)]);
    const Value* value = config.find(layout.name(index));
    const std::optional<double> unit = value != nullptr ? layout.axis(index).unit_of(*value) : std::nullopt;
    if (!unit || !absent(record.point[index])) continue;
    feature = *unit;
    record.point[index] = layout.axis(index).from_unit(std::clamp(*unit, 0.0, 1.0));
  }
  layout.settle(record.point, random);
  return record;
}

}  // namespace ratchet::search

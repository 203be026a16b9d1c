#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulate/curves.hpp"

namespace ratchet::simulate {

inline bool varies(const Parameter& parameter) { return !std::holds_alternative<Constant>(parameter.domain); }
inline bool is_range(const Parameter& parameter) {
  return varies(parameter) && !std::holds_alternative<Choice>(parameter.domain);
}

/// Why a recorded value has no place on this parameter's scale, if it has none. It need not be within bounds.
std::optional<std::string> problem_with(const Parameter& parameter, const Value& value);

/// Gives each config the nearest curve that has not been given out. Otherwise a searcher that closes in on a
/// region would get one curve again and again, which no real training does.
///
/// Ranges are scaled to 0..1, after a logarithm where the space says so. Any other difference counts 1.
class Nearest {
 public:
  /// The space must outlive it.
  Nearest(const Space& space, const std::vector<Curve>& curves);

  /// Once every curve is used, all are free again.
  std::size_t take(const Config& config);
  bool has_reused() const { return taken_ > points_.size(); }

 private:
  /// A coordinate is a place in a range, the number of a choice's text, or NaN for an absent parameter.
  using Point = std::vector<double>;

  Point point_of(const Config& config);
  double squared_distance(const Point& a, const Point& b) const;

  const Space& space_;
  std::map<std::string, double> texts_;
  std::vector<Point> points_;
  std::vector<bool> used_;
  std::size_t taken_ = 0;
};

/// Names the values of choices that the curves have and the space does not.
std::vector<std::string> strange_choices(const Space& space, const std::vector<Curve>& curves);

}  // namespace ratchet::simulate

#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::search {

/// One parameter's domain, as numbers. A value has two other forms:
/// - its *coordinate*, which is exact: the float itself in a continuous range, otherwise its index;
/// - its *unit* position in [0, 1], on which a uniform draw is what the user asked for (log included).
class Axis {
 public:
  /// The domain must have no problems.
  explicit Axis(const Parameter& parameter);

  bool continuous() const { return levels_ == 0; }
  /// True for a choice, whose values have no order.
  bool categorical() const { return !values_.empty(); }
  bool fixed() const { return levels_ == 1; }
  /// The number of values; 0 if continuous.
  double levels() const { return levels_; }

  double from_unit(double unit) const;
  double to_unit(double coordinate) const;

  Value value(double coordinate) const;
  /// None if the value is not in the domain. A whole float stands for the integer, and the reverse.
  std::optional<double> coordinate(const Value& value) const;

  /// The unit position that a value of a range has, or would have if the range went on. Zero lies one
  /// length below a log range. None for a choice, and for a value that is no number.
  std::optional<double> unit_of(const Value& value) const;

 private:
  void set_range(double low, double high, double step, bool log);

  std::vector<Value> values_;
  std::optional<Int> integers_;
  double levels_ = 0;
  double low_ = 0;
  double high_ = 0;
  double step_ = 0;
  bool log_ = false;
  double unit_start_ = 0;  ///< after the logarithm, if any
  double unit_length_ = 0;
};

}  // namespace ratchet::search

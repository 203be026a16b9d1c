#include "space/axis.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::search {
namespace {

/// The share of a step by which a float may miss its place and still be on it.
constexpr double kSlack = 1e-7;

std::optional<double> as_number(const Value& value) {
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* integer = value.as<std::int64_t>()) return static_cast<double>(*integer);
  return std::nullopt;
}

std::optional<std::int64_t> as_integer(const Value& value) {
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  const auto* real = value.as<double>();
  if (real == nullptr || std::trunc(*real) != *real || std::abs(*real) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

/// Unsigned, since the distance between two int64s may not be one.
std::uint64_t distance(std::int64_t low, std::int64_t high) {
  return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
}

/// Three steps of 0.1 should be 0.3, as the user would type it, and not 0.30000000000000004.
double round_to_decimal(double value, double magnitude) {
  const double decimals = 14 - std::floor(std::log10(magnitude));
  if (decimals < 0 || decimals > 22) return value;  // the power of ten would not be exact
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale + 0.0;
}

}  // namespace

Axis::Axis(const Parameter& parameter) {
  if (const auto* real = std::get_if<Float>(&parameter.domain)) {
    if (real->low == real->high) {
      values_ = {real->low};
    } else {
      if (real->step) levels_ = std::floor((real->high - real->low) / *real->step + kSlack) + 1;
      set_range(real->low, real->high, real->step.value_or(0), real->log);
    }
  } else if (const auto* whole = std::get_if<Int>(&parameter.domain)) {
    integers_ = *whole;
    const std::uint64_t steps = distance(whole->low, whole->high) / static_cast<std::uint64_t>(whole->step);
    levels_ = static_cast<double>(steps) + 1;
    // Without a logarithm only the index matters, and bounds far from zero would cost it precision.
    const double low = whole->log ? static_cast<double>(whole->low) : 0;
    set_range(low, static_cast<double>(whole->high), static_cast<double>(whole->step), whole->log);
  } else if (const auto* choice = std::get_if<Choice>(&parameter.domain)) {
    values_ = choice->values;
  } else {
    values_ = {std::get<Constant>(parameter.domain).value};
  }
  if (categorical()) {
    levels_ = static_cast<double>(values_.size());
    set_range(0, levels_ - 1, 1, false);
  }
}

void Axis::set_range(double low, double high, double step, bool log) {
  low_ = low;
  high_ = high;
  step_ = step;
  log_ = log;
  // The first and last value get half a step on their outer side too, so that they are drawn as often.
  const double start = log ? std::max(low - step / 2, low / 2) : low - step / 2;
  const double end = continuous() ? high : low + (levels_ - 0.5) * step;
  unit_start_ = log ? std::log(start) : start;
  unit_length_ = (log ? std::log(end) : end) - unit_start_;
}

double Axis::from_unit(double unit) const {
  const double scaled = unit_start_ + unit * unit_length_;
  const double number = log_ ? std::exp(scaled) : scaled;
  if (!continuous()) return std::clamp(std::floor((number - low_) / step_ + 0.5), 0.0, levels_ - 1);
  if (unit <= 0) return low_;
  return unit >= 1 ? high_ : std::clamp(number, low_, high_);
}

double Axis::to_unit(double coordinate) const {
  const double number = continuous() ? coordinate : low_ + coordinate * step_;
  return unit_length_ > 0 ? ((log_ ? std::log(number) : number) - unit_start_) / unit_length_ : 0.5;
}

std::optional<double> Axis::unit_of(const Value& value) const {
  const std::optional<double> number = as_number(value);
  if (categorical() || !number) return std::nullopt;
  constexpr double kFurthest = 500;
  if (log_ && *number <= 0) return -1;
  const double low = integers_ ? static_cast<double>(integers_->low) : low_;
  return std::clamp(to_unit(continuous() ? *number : (*number - low) / step_), -kFurthest, kFurthest);
}

Value Axis::value(double coordinate) const {
  if (continuous()) return coordinate;
  if (categorical()) return values_.at(static_cast<std::size_t>(coordinate));
  if (integers_) {
    const auto step = static_cast<std::uint64_t>(integers_->step);
    const std::uint64_t index =
        std::min(static_cast<std::uint64_t>(std::min(coordinate, 0x1.fffffffffffffp63)),
                 distance(integers_->low, integers_->high) / step);
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(integers_->low) + index * step);
  }
  const double magnitude = std::max(std::abs(low_), std::abs(high_));
  return std::clamp(round_to_decimal(low_ + coordinate * step_, magnitude), low_, high_);
}

std::optional<double> Axis::coordinate(const Value& value) const {
  const auto number = as_number(value);
  if (categorical()) {
    auto found = std::ranges::find(values_, value);
    if (found == values_.end() && number) found = std::ranges::find(values_, number, as_number);
    if (found == values_.end()) return std::nullopt;
    return static_cast<double>(found - values_.begin());
  }
  if (integers_) {
    const auto integer = as_integer(value);
    if (!integer || *integer < integers_->low || *integer > integers_->high) return std::nullopt;
    const auto step = static_cast<std::uint64_t>(integers_->step);
    const std::uint64_t offset = distance(integers_->low, *integer);
    const std::uint64_t index = offset / step;
    if (index * step != offset) return std::nullopt;
    return static_cast<double>(index);
  }
  if (!number || !(*number >= low_ && *number <= high_)) return std::nullopt;
  if (continuous()) return number;
  const double index = std::round((*number - low_) / step_);
  const bool on_step = std::abs((*number - low_) / step_ - index) <= kSlack || this->value(index) == value;
  return on_step ? std::optional(index) : std::nullopt;
}

}  // namespace ratchet::search

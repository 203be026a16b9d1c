#include "simulate/nearest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"

namespace ratchet::simulate {
namespace {

constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();

double number_of(const Value& value) {
  if (const auto* whole = value.as<std::int64_t>()) return static_cast<double>(*whole);
  return value.as<double>() != nullptr ? *value.as<double>() : kAbsent;
}

template <class Range>
double place_in(const Range& range, double value) {
  const auto scaled = [&](auto number) { return range.log ? std::log(number) : static_cast<double>(number); };
  const double width = scaled(range.high) - scaled(range.low);
  return (scaled(value) - scaled(range.low)) / (width > 0 ? width : 1);
}

double place_of(const Parameter& range, const Value& value) {
  const auto* whole = std::get_if<Int>(&range.domain);
  return whole != nullptr ? place_in(*whole, number_of(value))
                          : place_in(std::get<Float>(range.domain), number_of(value));
}

// A cell does not say what type it has, so 5e3 is 5000, TRUE is true, and [64, 32] is a list.
std::string text_of(const Value& value) {
  std::string text = value.as<std::string>() != nullptr ? *value.as<std::string>() : value.to_json();
  if (const auto number = document::parse_number(text)) return document::format_number(number->real);
  if (const auto truth = document::parse_true_or_false(text)) return *truth ? "true" : "false";
  if (text.starts_with('[')) std::erase_if(text, [](char c) { return c == ' ' || c == '"' || c == '\''; });
  return text;
}

/// The text of the choice's value that this is, in any case if that leaves no doubt; none if there is none.
std::optional<std::string> as_chosen(const Choice& choice, const Value& value) {
  const std::string text = text_of(value);
  std::vector<std::string> alike;
  for (const Value& listed : choice.values) {
    std::string own = text_of(listed);
    if (own == text) return own;
    if (document::lower_case(own) == document::lower_case(text)) alike.push_back(std::move(own));
  }
  return alike.size() == 1 ? std::optional(alike.front()) : std::nullopt;
}

}  // namespace

std::vector<std::string> strange_choices(const Space& space, const std::vector<Curve>& curves) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> remarks;
  for (const Parameter& parameter : space.parameters) {
    const auto* choice = std::get_if<Choice>(&parameter.domain);
    std::vector<std::string> names;
    for (const Curve& curve : curves) {
      const Value* value = curve.config.find(parameter.name);
      if (choice == nullptr || value == nullptr || names.size() == kMostNamed || as_chosen(*choice, *value))
        continue;
      if (std::string name = document::ticked(text_of(*value)); std::ranges::count(names, name) == 0)
        names.push_back(std::move(name));
    }
    if (names.empty()) continue;
    remarks.push_back("some curves have " + document::joined(names, "or") + " for " +
                      document::ticked(parameter.name) +
                      ", which its choice does not list; they are used only where no other is near");
  }
  return remarks;
}

std::optional<std::string> problem_with(const Parameter& parameter, const Value& value) {
  if (!is_range(parameter) || std::isfinite(place_of(parameter, value))) return std::nullopt;
  return number_of(value) <= 0 && std::isfinite(number_of(value)) ? "a log range needs a number above 0"
                                                                  : "a range needs a finite number";
}

Nearest::Nearest(const Space& space, const std::vector<Curve>& curves) : space_(space) {
  for (const Curve& curve : curves) points_.push_back(point_of(curve.config));
}

Nearest::Point Nearest::point_of(const Config& config) {
  Point point;
  for (const Parameter& parameter : space_.parameters) {
    const Value* value = config.find(parameter.name);
    if (value == nullptr) {
      point.push_back(kAbsent);
    } else if (is_range(parameter)) {
      point.push_back(place_of(parameter, *value));
    } else {
      const auto* choice = std::get_if<Choice>(&parameter.domain);
      const std::optional<std::string> chosen = choice != nullptr ? as_chosen(*choice, *value) : std::nullopt;
      point.push_back(
          texts_.emplace(chosen.value_or(text_of(*value)), static_cast<double>(texts_.size())).first->second);
    }
  }
  return point;
}

double Nearest::squared_distance(const Point& a, const Point& b) const {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = a[i] - b[i];
    if (std::isnan(difference)) {
      sum += std::isnan(a[i]) == std::isnan(b[i]) ? 0 : 1;
    } else if (difference != 0) {
      sum += is_range(space_.parameters[i]) ? difference * difference : 1;
    }
  }
  return sum;
}

std::size_t Nearest::take(const Config& config) {
  if (taken_++ % points_.size() == 0) used_.assign(points_.size(), false);
  const Point point = point_of(config);
  std::pair<double, std::size_t> nearest{kForever, points_.size()};
  for (std::size_t row = 0; row < points_.size(); ++row) {
    if (!used_[row]) nearest = std::min(nearest, {squared_distance(point, points_[row]), row});
  }
  used_[nearest.second] = true;
  return nearest.second;
}

}  // namespace ratchet::simulate

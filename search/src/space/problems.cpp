#include "space/problems.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <stdexcept>

#include "space/layout.hpp"
#include "space/partial.hpp"

namespace ratchet {
namespace {

using Problems = std::vector<Problem>;
using search::shown;

constexpr std::size_t kMostParameters = 1000;

std::string shown(std::int64_t number) { return std::to_string(number); }

template <class Range>
void check_bounds(const std::string& name, const Range& range, Problems& problems) {
  if (range.low > range.high) {
    problems.push_back(
        {{name, "low"},
         "is " + shown(range.low) + ", but must not be above high, which is " + shown(range.high)});
  } else if (range.log && range.low <= 0) {
    problems.push_back({{name, "low"}, "is " + shown(range.low) + ", but a log range must be above 0"});
  }
}

void check(const std::string& name, const Float& range, Problems& problems) {
  if (!std::isfinite(range.high - range.low)) {
    const bool low = !std::isfinite(range.low);
    problems.push_back({{name, low ? "low" : "high"},
                        "is " + shown(low ? range.low : range.high) + ", but a range must be finite"});
    return;
  }
  check_bounds(name, range, problems);
  if (!range.step) return;
  if (!(*range.step > 0) || !std::isfinite(*range.step)) {
    problems.push_back(
        {{name, "step"}, "is " + shown(*range.step) + ", but must be a finite number above 0"});
  } else if (*range.step < 1e-12 * std::max(std::abs(range.low), std::abs(range.high))) {
    problems.push_back(
        {{name, "step"}, "is " + shown(*range.step) + ", which is too fine for this range; leave it out"});
  }
}

void check(const std::string& name, const Int& range, Problems& problems) {
  check_bounds(name, range, problems);
  if (range.step < 1)
    problems.push_back({{name, "step"}, "is " + shown(range.step) + ", but must be 1 or more"});
}

void check(const std::string& name, const Choice& choice, Problems& problems) {
  if (choice.values.empty()) problems.push_back({{name, "values"}, "is empty, but a choice needs a value"});
  std::set<std::string> seen;
  for (const Value& value : choice.values) {
    if (seen.insert(value.to_json()).second) continue;
    problems.push_back({{name, "values"}, "has " + value.to_json() + " twice; list each value once"});
    return;
  }
}

void check(const std::string& /*name*/, const Constant& /*constant*/, Problems& /*problems*/) {}

/// Goes on from "must be".
std::string describe(const Parameter& parameter) {
  if (const auto* real = std::get_if<Float>(&parameter.domain)) {
    return "a number from " + shown(real->low) + " to " + shown(real->high) +
           (real->step ? " in steps of " + shown(*real->step) : "");
  }
  if (const auto* whole = std::get_if<Int>(&parameter.domain)) {
    return "an integer from " + shown(whole->low) + " to " + shown(whole->high) +
           (whole->step > 1 ? " in steps of " + shown(whole->step) : "");
  }
  if (const auto* choice = std::get_if<Choice>(&parameter.domain))
    return "one of " + Value(choice->values).to_json();
  return std::get<Constant>(parameter.domain).value.to_json();
}

const Parameter* find(const Space& space, const std::string& name) {
  const auto found = std::ranges::find(space.parameters, name, &Parameter::name);
  return found == space.parameters.end() ? nullptr : &*found;
}

std::string unknown_in(const Space& space) {
  std::string names;
  for (const Parameter& parameter : space.parameters) names += (names.empty() ? "" : ", ") + parameter.name;
  return "is not a parameter; the space " + (names.empty() ? "is empty" : "has " + names);
}

/// What is wrong with the condition; empty if nothing is.
std::string fault_of(const Space& space, const Condition& condition) {
  const Parameter* parent = find(space, condition.parameter);
  if (parent == nullptr) return unknown_in(space);
  const search::Axis axis(*parent);
  if (axis.continuous()) return "is a continuous range, which has no exact values; give it a step";
  if (condition.values.empty()) return "is empty, so it would never hold";
  for (const Value& value : condition.values) {
    if (!axis.coordinate(value)) return "is " + value.to_json() + ", but must be " + describe(*parent);
  }
  return {};
}

void check_conditions(const Space& space, Problems& problems) {
  for (const Parameter& parameter : space.parameters) {
    for (const Condition& condition : parameter.when) {
      std::string fault = fault_of(space, condition);
      if (!fault.empty())
        problems.push_back({{parameter.name, "when", condition.parameter}, std::move(fault)});
    }
  }
  if (!problems.empty()) return;
  const auto layout = search::Layout::as_declared(space);
  for (std::size_t index = 0; index < layout.size(); ++index) {
    if (std::ranges::count(layout.order(), index) > 0) continue;
    problems.push_back(
        {{layout.name(index), "when"}, "leads to conditions that depend on each other; remove one"});
    return;
  }
}

/// A small space is walked, so that a single valid config is found. A large one is sampled.
void check_rules(const Space& space, Problems& problems) {
  constexpr std::int64_t kMostTried = 300'000;
  constexpr std::size_t kMostRules = 100;
  if (space.where.size() > kMostRules)
    return problems.push_back({{"where"}, "has over 100 rules, which is the limit"});
  for (std::size_t number = 0; number < space.where.size(); ++number) {
    try {
      search::Expression(space.where[number], search::names_of(space.parameters));
    } catch (const search::Expression::Mistake& mistake) {
      problems.push_back({{"where", std::to_string(number)}, mistake.what(), mistake.offset});
    }
  }
  if (!problems.empty() || space.where.empty()) return;

  const search::Layout layout(space);
  const bool is_small = space.size().value_or(kMostTried + 1) <= kMostTried;
  search::Random random(0, search::Stream::random, 0);
  search::Point point = layout.origin();
  std::size_t furthest = 0;
  for (std::int64_t tried = 0; tried < kMostTried; ++tried) {
    if (!is_small) layout.settle(point = search::Point(layout.size(), search::kAbsent), random);
    const std::optional<std::size_t> broken = layout.broken_rule(point);
    if (!broken) return;
    furthest = std::max(furthest, *broken);
    if (is_small && !layout.advance(point)) break;
  }
  problems.push_back(
      {{"where", std::to_string(furthest)},
       std::string(is_small ? "is met by no config" : "is met by none of 300,000 random configs") +
           (furthest > 0 ? ", together with the rules before it" : "") +
           "; correct it, or move the ranges towards it"});
}

}  // namespace

std::string search::shown(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::general).ptr};
}

void search::refuse(const std::string& root, const std::vector<Problem>& problems) {
  std::string lines;
  for (const Problem& problem : problems) {
    lines += (lines.empty() ? "" : "\n") + root;
    for (const std::string& part : problem.field) lines += "." + part;
    lines += " " + problem.message;
  }
  if (!lines.empty()) throw std::invalid_argument(lines);
}

std::vector<Problem> Space::problems() const {
  if (parameters.size() > kMostParameters) {
    return {{{}, "has " + std::to_string(parameters.size()) + " parameters, but the limit is 1,000"}};
  }
  Problems found;
  for (const Parameter& parameter : parameters) {
    if (parameter.name.empty()) found.push_back({{}, "has a parameter without a name"});
    if (find(*this, parameter.name) != &parameter) found.push_back({{parameter.name}, "is declared twice"});
    std::visit([&](const auto& domain) { check(parameter.name, domain, found); }, parameter.domain);
  }
  if (found.empty()) check_conditions(*this, found);
  if (found.empty()) check_rules(*this, found);
  return found;
}

std::vector<Problem> Space::problems_with(const Config& config) const {
  Problems found;
  for (const auto& [name, value] : config) {
    const Parameter* parameter = find(*this, name);
    if (parameter == nullptr) {
      found.push_back({{name}, unknown_in(*this)});
    } else if (!search::Axis(*parameter).coordinate(value)) {
      found.push_back({{name}, "is " + value.to_json() + ", but must be " + describe(*parameter)});
    }
  }
  if (!found.empty()) return found;
  const auto layout = search::Layout::as_declared(*this);
  if (const auto unmet = search::unmet_condition(layout, layout.point(config))) {
    found.push_back(
        {{layout.name(*unmet)}, "is given, but the other values rule out its `when`; leave it out"});
  }
  if (!found.empty() || where.empty()) return found;
  const search::Layout ruled(*this);
  search::Random random(0, search::Stream::first, 0);
  if (const auto broken = ruled.broken_rule(search::complete(ruled, ruled.point(config), random)))
    found.push_back({{}, "breaks the rule `" + where[*broken] + "`"});
  return found;
}

}  // namespace ratchet

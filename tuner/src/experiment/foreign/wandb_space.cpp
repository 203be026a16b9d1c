// The `parameters` of a Weights & Biases sweep.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "experiment/document/scalars.hpp"
#include "experiment/foreign/wandb_parts.hpp"

namespace ratchet::experiment::wandb {
namespace {

/// What a distribution's numbers say about its range.
enum class Bounds { values, exponents, negated_exponents, normal, log_normal, unit };

struct Distribution {
  Bounds bounds = Bounds::values;
  bool log = false;
  bool has_q = false;
  bool is_whole = false;

  bool operator==(const Distribution&) const = default;
};

constexpr auto kDistributions = std::to_array<document::Word<Distribution>>({
    {"uniform", {}},
    {"int_uniform", {.is_whole = true}},
    {"q_uniform", {.has_q = true}},
    {"log_uniform_values", {.log = true}},
    {"inv_log_uniform_values", {.log = true}},  // the inverse of a log-uniform value is log-uniform too
    {"q_log_uniform_values", {.log = true, .has_q = true}},
    {"log_uniform", {Bounds::exponents, true}},
    {"q_log_uniform", {Bounds::exponents, true, true}},
    {"inv_log_uniform", {Bounds::negated_exponents, true}},
    {"normal", {Bounds::normal}},
    {"q_normal", {Bounds::normal, false, true}},
    {"log_normal", {Bounds::log_normal, true}},
    {"q_log_normal", {Bounds::log_normal, true, true}},
    {"beta", {Bounds::unit}},
    {"q_beta", {Bounds::unit, false, true}},
});

struct Range {
  double low = 0;
  double high = 0;
};

bool is_integer(const Field& field) {
  const auto number = document::parse_number(field.text().value_or(""));
  return number && number->is_integer;
}

/// Without the noise that arithmetic leaves in the last digits.
double tidy(double number) {
  return document::parse_number(fmt::format("{:.14g}", number)).value_or(document::Number{number}).real;
}

/// As Python prints it, which is how a script gets a mapping from Weights & Biases.
std::string python_text(const Field& field) {
  std::vector<std::string> parts;
  if (field.is_map()) {
    for (const Field& entry : field.entries({}))
      parts.push_back(Value(entry.key()).to_json() + ": " + python_text(entry));
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  if (field.is_list()) {
    for (const Field& item : field.items()) parts.push_back(python_text(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (!field) return "None";
  const Value value = field.value().value_or(Value());
  const auto* flag = value.as<bool>();
  return flag == nullptr ? value.to_json() : *flag ? "True" : "False";
}

bool holds_mapping(const Field& field) {
  return field.is_map() || (field.is_list() && std::ranges::any_of(field.items(), holds_mapping));
}

class SpaceConverter {
 public:
  explicit SpaceConverter(Remarks& remarks) : remarks_(remarks) {}

  void add_all(const Field& parameters, const std::string& prefix) {
    for (const Field& parameter : parameters.entries("{lr: {min: 0.001, max: 0.1}}"))
      add(parameter, prefix + parameter.key());
  }

  const ConvertedSpace& space() const { return space_; }

 private:
  void add(const Field& field, const std::string& name) {
    if (!field.is_map()) {
      field.refuse("it must be a mapping, such as {value: 1}, {values: [a, b]} or {min: 0, max: 1}");
    } else if (field["parameters"]) {
      name_other_keys(field, name + '.', {"parameters"}, remarks_);
      remarks_.push_back(fmt::format(
          "{0} is nested, so the script gets each of its parameters by itself, under the name {0}.NAME",
          name));
      add_all(field["parameters"], name + '.');
    } else if (std::ranges::count(field.entries({}), "value", &Field::key) > 0) {
      name_other_keys(field, name + '.', {"value", "distribution"}, remarks_);
      const Value value = value_of(field["value"], name);
      space_.parameters.push_back({name, value.is_null()
                                             ? choice({value})
                                             : inline_map({{"type", "constant"}, {"value", yaml(value)}})});
    } else if (field["values"] || field["distribution"].is("categorical")) {
      space_.parameters.push_back({name, choice_of(field, name)});
    } else {
      space_.parameters.push_back({name, range_of(field, name)});
    }
  }

  Value value_of(const Field& field, const std::string& name) {
    if (holds_mapping(field)) {
      const std::string remark = name + " has a mapping as a value, which becomes text in Python's syntax";
      if (std::ranges::count(remarks_, remark) == 0) remarks_.push_back(remark);
      return python_text(field);
    }
    space_.has_lists_or_nulls = space_.has_lists_or_nulls || !field.is_scalar();
    return field ? field.value().value_or(Value()) : Value(nullptr);
  }

  static std::string choice(const Value::List& values) {
    return inline_map({{"type", "choice"}, {"values", yaml(values)}});
  }

  std::string choice_of(const Field& field, const std::string& name) {
    name_other_keys(field, name + '.', {"values", "distribution", "probabilities"}, remarks_);
    const std::vector<Field> weights = field["probabilities"].items();
    if (!weights.empty())
      remarks_.push_back(name + ".probabilities is left out; each value above 0 is as likely as any other");
    const std::vector<Field> items = field["values"].require("list what to choose from").items();
    Value::List values;
    for (std::size_t at = 0; at < items.size(); ++at) {
      if (at < weights.size() && weights[at].number() == 0.0) continue;
      Value value = value_of(items[at], name);
      if (std::ranges::count(values, value) == 0) {
        values.push_back(std::move(value));
      } else {
        remarks_.push_back(name + " lists " + value.to_json() + " again, which is left out");
      }
    }
    return choice(values);
  }

  Range bounds_of(const Field& field, const std::string& name, Bounds bounds) {
    if (bounds == Bounds::unit) {
      name_other_keys(field, name + '.', {"distribution", "q", "a", "b"}, remarks_);
      remarks_.push_back(name + " has a beta distribution, which becomes a range from 0 to 1");
      return {0, 1};
    }
    Range range;
    if (bounds == Bounds::normal || bounds == Bounds::log_normal) {
      name_other_keys(field, name + '.', {"distribution", "q", "mu", "sigma"}, remarks_);
      remarks_.push_back(name + " has a normal distribution, which becomes the range of 2 sigma around mu");
      const double mean = field["mu"].number().value_or(0);
      const double sigma = field["sigma"].number().value_or(1);
      range = {tidy(mean - 2 * sigma), tidy(mean + 2 * sigma)};
    } else {
      name_other_keys(field, name + '.', {"distribution", "q", "min", "max"}, remarks_);
      range.low = field["min"].require("give `min` and `max`, `values` or `value`").number().value_or(0);
      range.high = field["max"].require("give the highest value").number().value_or(range.low);
      if (range.high < range.low) field["max"].refuse("it must not be below `min`");
    }
    if (bounds == Bounds::negated_exponents) range = {-range.high, -range.low};
    if (bounds == Bounds::values || bounds == Bounds::normal) return range;
    range = {tidy(std::exp(range.low)), tidy(std::exp(range.high))};
    if (!std::isfinite(range.high) || range.low == 0)
      field.fail("has numbers that are too large for logarithms; for plain bounds, write log_uniform_values");
    if (bounds != Bounds::log_normal) {
      remarks_.push_back(
          fmt::format("the min and max of {} are natural logarithms, so it goes from {:g} to {:g}", name,
                      range.low, range.high));
    }
    return range;
  }

  std::string range_of(const Field& field, const std::string& name) {
    Distribution distribution{.is_whole = is_integer(field["min"]) && is_integer(field["max"])};
    if (field["distribution"]) {
      const auto named = field["distribution"].word(kDistributions);
      if (!named) return {};
      distribution = *named;
    }
    auto [low, high] = bounds_of(field, name, distribution.bounds);
    if (distribution.log && distribution.bounds == Bounds::values && low <= 0 && field["min"])
      field["min"].refuse("it must be above 0 for this distribution");
    std::optional<double> step;
    if (distribution.has_q) {
      // A value is rounded to the nearest multiple of `q`, so the ends are too.
      step = field["q"].number().value_or(1);
      if (*step <= 0) field["q"].refuse("it must be above 0");
      distribution.is_whole = !field["q"] || is_integer(field["q"]);
      low = tidy(std::floor(low / *step + 0.5) * *step);
      high = std::max(low, tidy(std::ceil(high / *step - 0.5) * *step));
      if (distribution.log && low == 0) {
        remarks_.push_back(name + " could be rounded to 0, which is left out of a log range");
        high = std::max(high, low = *step);
      }
    } else if (field["q"]) {
      remarks_.push_back(name + ".q is left out, since its distribution takes none");
    }
    const auto number = [&](double value) {
      return distribution.is_whole && value == std::floor(value) ? fmt::format("{:.0f}", value + 0.0)
                                                                 : yaml(Value(value + 0.0));
    };
    if (low == high) return inline_map({{"type", "constant"}, {"value", number(low)}});
    return inline_map({{"type", distribution.is_whole ? "int" : "float"},
                       {"low", number(low)},
                       {"high", number(high)},
                       {"log", distribution.log ? "true" : ""},
                       {"step", step ? number(*step) : ""}});
  }

  Remarks& remarks_;
  ConvertedSpace space_;
};

}  // namespace

ConvertedSpace space_of(const Field& parameters, Remarks& remarks) {
  SpaceConverter converter(remarks);
  converter.add_all(parameters, "");
  return converter.space();
}

}  // namespace ratchet::experiment::wandb

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <ratchet/config.hpp>

namespace ratchet {

/// Bounds are inclusive. With a `step`, the values are low, low + step, ... up to high.
struct Float {
  double low = 0;
  double high = 1;
  bool log = false;
  std::optional<double> step;

  bool operator==(const Float&) const = default;
};

struct Int {
  std::int64_t low = 0;
  std::int64_t high = 1;
  bool log = false;
  std::int64_t step = 1;

  bool operator==(const Int&) const = default;
};

struct Choice {
  std::vector<Value> values;

  bool operator==(const Choice&) const = default;
};

struct Constant {
  Value value;

  bool operator==(const Constant&) const = default;
};

/// Holds when `parameter` is in the config and has one of `values`.
struct Condition {
  std::string parameter;
  std::vector<Value> values;

  bool operator==(const Condition&) const = default;
};

struct Parameter {
  std::string name;
  std::variant<Float, Int, Choice, Constant> domain;
  /// The parameter is absent from a config unless all of these hold.
  std::vector<Condition> when;
  /// The value that it had in the trials that ran before it was part of the space.
  std::optional<Value> was;

  bool operator==(const Parameter&) const = default;
};

/// Something wrong with a setting. `field` is the path to it, such as {"lr", "low"}; `message` goes on from
/// that path, such as "is 0, but a log range must be above 0".
struct Problem {
  std::vector<std::string> field;
  std::string message;
  std::size_t offset = 0;  ///< of the mistake within the field's text
};

/// The parameters to search over. Configs list them in this order, which has no effect on what a seed gives.
struct Space {
  std::vector<Parameter> parameters;
  /// Rules that every config meets, such as "hidden % heads == 0". A rule says nothing about a config that
  /// lacks a parameter that it names.
  std::vector<std::string> where;

  /// Everything that is wrong with the space. The other members need a space without problems.
  std::vector<Problem> problems() const;

  /// What keeps these values from being part of a config of this space. Parameters may be left out.
  std::vector<Problem> problems_with(const Config& config) const;

  /// The parameters that a config lacks although their conditions hold, as one of an earlier space may.
  std::vector<const Parameter*> missing_from(const Config& config) const;

  /// The config, with `was` for each missing parameter that has it.
  Config with_earlier_values(Config config) const;

  /// The number of different configs, with those that break a rule; none if there is a continuous range, or
  /// more than an int64 holds.
  std::optional<std::int64_t> size() const;

  bool operator==(const Space&) const = default;
};

/// The rules of a space's `where`, ready to be applied to many configs. It is not thread-safe.
class ConfigRules {
 public:
  /// The space must have no problems.
  explicit ConfigRules(const Space& space);

  /// The first rule that the config breaks, if any.
  std::optional<std::string> broken_by(const Config& config) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace ratchet

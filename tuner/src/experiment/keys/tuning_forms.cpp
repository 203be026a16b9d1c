// The forms of `space`, `search.first`, `stop` and `checkpoint.every`.
#include <algorithm>

#include "experiment/keys/forms.hpp"
#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

using Cadence = Experiment::Checkpoint::Cadence;

Settings domain(const Float& range) {
  return {{"type", "float"},
          {"low", yaml(range.low)},
          {"high", yaml(range.high)},
          {"log", yaml(range.log)},
          {"step", yaml(range.step)}};
}

Settings domain(const Int& range) {
  return {{"type", "int"},
          {"low", yaml(range.low)},
          {"high", yaml(range.high)},
          {"log", yaml(range.log)},
          {"step", yaml(range.step)}};
}

Settings domain(const Choice& choice) { return {{"type", "choice"}, {"values", yaml(choice.values)}}; }
Settings domain(const Constant& constant) { return {{"type", "constant"}, {"value", yaml(constant.value)}}; }

std::string parameter_yaml(const Parameter& parameter) {
  const auto* constant = std::get_if<Constant>(&parameter.domain);
  // Bare text with a bracket could be taken for another tool's code.
  if (constant != nullptr && parameter.when.empty() && !parameter.was &&
      yaml(constant->value).find('(') == std::string::npos)
    return yaml(constant->value);
  Settings settings = std::visit([](const auto& held) { return domain(held); }, parameter.domain);
  Settings when;
  for (const Condition& condition : parameter.when)
    when.push_back({condition.parameter, yaml(condition.values)});
  settings.push_back({"when", inline_map(when)});
  settings.push_back({"was", yaml(parameter.was)});
  return inline_map(settings);
}

std::string write_space(const Experiment& experiment) {
  Settings settings;
  for (const Parameter& parameter : experiment.space.parameters)
    settings.push_back({parameter.name, parameter_yaml(parameter)});
  return block_map(settings);
}

/// The conditions are sorted, since their order means nothing.
Settings parts_of_space(const Experiment& experiment) {
  Settings settings;
  for (Parameter parameter : experiment.space.parameters) {
    std::ranges::sort(parameter.when, {}, &Condition::parameter);
    settings.push_back({parameter.name, parameter_yaml(parameter)});
  }
  return settings;
}

Value stored_value(const Field& field) { return field ? field.value().value_or(Value()) : nullptr; }

void restore_space(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{batch: 64}")) {
    std::optional<Parameter> parameter = read_parameter(entry);
    if (!parameter) continue;
    for (const Field& when : entry["when"].entries("{optimiser: [sgd]}")) {
      Condition& condition = parameter->when.emplace_back(Condition{when.key()});
      for (const Field& item : when.items()) condition.values.push_back(stored_value(item));
    }
    experiment.space.parameters.push_back(std::move(*parameter));
  }
}

void restore_first(const Field& field, Experiment& experiment) {
  for (const Field& item : field.items()) {
    Config& config = experiment.search.first.emplace_back();
    for (const Field& entry : item.entries("{lr: 0.01}")) config.set(entry.key(), stored_value(entry));
  }
}

std::string write_stop(const Experiment& experiment) {
  Settings settings;
  for (const auto& [metric, at_most, at_least] : experiment.stop)
    settings.push_back(bounds_setting(metric, at_most, at_least));
  return block_map(settings);
}

void restore_stop(const Field& field, Experiment& experiment) {
  for (const Field& entry : field.entries("{loss: {at_most: 0.1}}")) {
    entry.allow_keys({"at_most", "at_least"});
    experiment.stop.push_back({entry.key(), entry["at_most"].number(), entry["at_least"].number()});
  }
}

std::string write_every(const Experiment& experiment) {
  const Experiment::Checkpoint& checkpoint = experiment.checkpoint;
  if (checkpoint.cadence == Cadence::fixed) return yaml(checkpoint.every);
  return checkpoint.cadence == Cadence::never ? "never" : "auto";
}

void restore_every(const Field& field, Experiment& experiment) {
  if (!field || field.is("auto")) return;
  experiment.checkpoint.cadence = field.is("never") ? Cadence::never : Cadence::fixed;
  if (!field.is("never")) experiment.checkpoint.every = field.integer().value_or(1);
}

}  // namespace

Form forms::space() {
  return {read_space, restore_space, write_space, R"("type": ["object", "null"], "maxProperties": 1000,
      "additionalProperties": {"anyOf": [
        {"$ref": "#/definitions/float"}, {"$ref": "#/definitions/int"}, {"$ref": "#/definitions/choice"},
        {"$ref": "#/definitions/constant"}, {"$ref": "#/definitions/value"}]})",
          parts_of_space};
}

Form forms::first() {
  return {read_first, restore_first,
          [](const Experiment& experiment) { return yaml_unless_empty(experiment.search.first); },
          R"("type": ["array", "null"],
      "items": {"type": "object", "additionalProperties": {"$ref": "#/definitions/item"}})"};
}

Form forms::stop() {
  return {read_stop, restore_stop, write_stop, R"("type": ["object", "null"],
      "properties": {
        "training_iteration": {
          "anyOf": [{"type": ["integer", "null"], "minimum": 1}, {"$ref": "#/definitions/bounds"}]},
        "time_total_s": {"anyOf": [{"$ref": "#/definitions/time"}, {"$ref": "#/definitions/bounds"}]}},
      "additionalProperties": {"anyOf": [{"type": ["number", "null"]}, {"$ref": "#/definitions/bounds"}]})"};
}

Form forms::every() {
  return {read_every, restore_every, write_every,
          R"("anyOf": [{"enum": ["auto", "never", null]}, {"type": "integer", "minimum": 1}])"};
}

}  // namespace ratchet::experiment

// `space`, and the configs of `search.first`.
#include <algorithm>
#include <cmath>

#include "experiment/read/readers.hpp"

namespace ratchet::experiment {
namespace {

constexpr std::size_t kMostParameters = 1000;

enum class Type { real, integer, choice, constant };

constexpr auto kTypes = std::to_array<document::Word<Type>>({
    {"float", Type::real},
    {"double", Type::real},
    {"int", Type::integer},
    {"integer", Type::integer},
    {"choice", Type::choice},
    {"categorical", Type::choice},
    {"constant", Type::constant},
});

constexpr auto kTypeHints = std::to_array<Hint>({
    {"uniform", "here that is `float`"},
    {"loguniform", "here that is `float` with `log: true`"},
    {"quniform", "here that is `float` with a `step`"},
    {"qloguniform", "here that is `float` with `log: true` and a `step`"},
    {"randint", "here that is `int`, whose `high` is inclusive"},
    {"qrandint", "here that is `int` with a `step`"},
    {"lograndint", "here that is `int` with `log: true`, whose `high` is inclusive"},
    {"grid_search", "here that is `choice`, with `search: grid`"},
    {"bool", "here that is `choice` with `values: [false, true]`"},
});

constexpr auto kKeyHints = std::to_array<Hint>({
    {"min", "here that is `low`"},
    {"lower", "here that is `low`"},
    {"max", "here that is `high`"},
    {"upper", "here that is `high`"},
    {"q", "here that is `step`"},
    {"choices", "here that is `values`"},
    {"categories", "here that is `values`"},
    {"grid_search", "here that is `type: choice` with `values`, and `search: grid`"},
});

template <class Range>
Range read_range(const Field& field) {
  const auto read = [](const Field& number) {
    if constexpr (std::is_same_v<Range, Int>) {
      return number.integer();
    } else {
      return number.number();
    }
  };
  field.allow_keys({"type", "low", "high", "log", "step", "when", "was"}, kKeyHints);
  Range range;
  range.low = read(field["low"].require("give the lowest value to try")).value_or(0);
  range.high = read(field["high"].require("give the highest value to try")).value_or(0);
  range.log = field["log"].boolean().value_or(false);
  if (const auto step = read(field["step"])) range.step = *step;
  return range;
}

Choice read_choice(const Field& field) {
  field.allow_keys({"type", "values", "when", "was"}, kKeyHints);
  const Field values = field["values"].require("list what to choose from, as in `values: [sgd, adam]`");
  if (values && !values.is_list()) values.refuse("it must be a list, such as [sgd, adam]");
  const auto list = values.is_list() ? values.value() : std::nullopt;
  return list ? Choice{std::get<Value::List>(list->data())} : Choice();
}

Constant read_constant(const Field& field) {
  field.allow_keys({"type", "value", "when", "was"}, kKeyHints);
  const Field value = field["value"].require("give the value that every trial gets");
  return {value ? value.value().value_or(Value()) : Value()};
}

const Parameter* find(const Space& space, std::string_view name) {
  const auto found = std::ranges::find(space.parameters, name, &Parameter::name);
  return found == space.parameters.end() ? nullptr : &*found;
}

/// The values of a choice or a constant; none for a range.
std::span<const Value> listed_values(const Parameter* parameter) {
  if (parameter == nullptr) return {};
  if (const auto* constant = std::get_if<Constant>(&parameter->domain)) return {&constant->value, 1};
  if (const auto* choice = std::get_if<Choice>(&parameter->domain)) return choice->values;
  return {};
}

/// `yes` is text, unless the parameter is a boolean.
std::optional<Value> value_among(std::span<const Value> values, const Field& field) {
  const auto is_boolean = [](const Value& value) { return value.as<bool>() != nullptr; };
  if (!field && std::ranges::any_of(values, &Value::is_null)) return Value(nullptr);
  if (field && !values.empty() && std::ranges::all_of(values, is_boolean)) return field.boolean();
  return field.value();
}

/// It need not be in the domain, but a range takes only a number, and only a choice that lists null takes
/// that.
std::optional<Value> read_was(const Field& field, const Parameter& parameter) {
  if (std::ranges::count(field.entries({}), "was", &Field::key) == 0) return std::nullopt;
  if (std::holds_alternative<Float>(parameter.domain)) return field["was"].number();
  if (std::holds_alternative<Int>(parameter.domain)) return field["was"].integer();
  return value_among(listed_values(&parameter), field["was"]);
}

/// A list means any of its items, unless only the whole list is a value of the parameter.
std::optional<Condition> read_condition(const Field& field, const SpaceAsRead& space) {
  const auto value = field.is_list() ? field.value() : space.value_for(field.key(), field);
  if (!value) return std::nullopt;
  const auto* items = value->as<Value::List>();
  const auto values = listed_values(find(space.sound, field.key()));
  const auto is_listed = [&](const Value& item) { return std::ranges::find(values, item) != values.end(); };
  if (items == nullptr ||
      (is_listed(*value) && (items->empty() || !std::ranges::all_of(*items, is_listed)))) {
    return Condition{field.key(), {*value}};
  }
  return Condition{field.key(), *items};
}

void read_conditions(const Field& field, SpaceAsRead& space) {
  Space conditional = space.sound;
  for (Parameter& parameter : conditional.parameters) {
    for (const Field& entry : space.parameters_in(field[parameter.name]["when"], "{optimiser: sgd}")) {
      if (auto condition = read_condition(entry, space)) parameter.when.push_back(std::move(*condition));
    }
  }
  const auto problems = conditional.problems();
  field.report(problems);
  if (problems.empty()) space.sound = std::move(conditional);
}

std::optional<Config> read_config(const Field& field, const SpaceAsRead& space) {
  const std::size_t mistakes = field.mistakes();
  Config config;
  for (const Field& entry :
       space.parameters_in(field.require("give a config, such as {lr: 0.01}"), "{lr: 0.01}")) {
    if (auto value = space.value_for(entry.key(), entry)) config.set(entry.key(), std::move(*value));
  }
  return field.mistakes() == mistakes ? std::optional(config) : std::nullopt;
}

/// Such a value would be a constant, so every trial would get the code itself as text.
void refuse_code_for_range(const Field& field) {
  const std::string text = field.is_scalar() ? field.text().value_or("") : "";
  const std::string called = text.substr(0, text.find('('));
  if (called == text || called.find(' ') != std::string::npos) return;
  const bool is_ours_by_another_name = std::ranges::count(kTypeHints, called, &Hint::theirs) > 0;
  if (is_ours_by_another_name || called.starts_with("tune.") || called.starts_with("ray.tune.") ||
      called.starts_with("hp.") || called.starts_with("optuna.") ||
      called.find("suggest_") != std::string::npos)
    field.refuse(
        "that is another tool's code; write a range as `{type: float, low: 1e-5, high: 0.1, log: true}`, and "
        "a list as `{type: choice, values: [a, b]}`");
}

/// A step is added. It was meant as a factor if it overshoots the range, or if only multiplying by it leads
/// from `low` to `high`.
void refuse_factor_for_step(const Field& field, double low, double high, double step, bool log) {
  const auto is_whole = [](double number) { return std::abs(number - std::round(number)) < 1e-6; };
  if (!field || low <= 0 || low >= high || step <= 1) return;
  if (step > high - low ||
      (log && is_whole(std::log(high / low) / std::log(step)) && !is_whole((high - low) / step)))
    field.refuse(
        "a step is added to `low`, and is no factor; leave it out and write `log: true`, or list the values "
        "in a `choice`");
}

void refuse_slips(const Field& field, const Parameter& parameter) {
  refuse_code_for_range(field);
  if (const auto* real = std::get_if<Float>(&parameter.domain))
    refuse_factor_for_step(field["step"], real->low, real->high, real->step.value_or(0), real->log);
  if (const auto* whole = std::get_if<Int>(&parameter.domain))
    refuse_factor_for_step(field["step"], static_cast<double>(whole->low), static_cast<double>(whole->high),
                           static_cast<double>(whole->step), whole->log);
}

}  // namespace

std::optional<Parameter> read_parameter(const Field& field) {
  if (!field.is_map()) {
    const auto value = field.value();
    return value ? std::optional(Parameter{field.key(), Constant{*value}}) : std::nullopt;
  }
  const std::size_t mistakes = field.mistakes();
  const auto type = field["type"].word(kTypes, kTypeHints);
  if (!type) {
    field.allow_keys({"type", "low", "high", "log", "step", "values", "value", "when", "was"}, kKeyHints);
    field["type"].require("write `float`, `int` or `choice`; parameters cannot be nested");
    return std::nullopt;
  }
  Parameter parameter{field.key()};
  if (type == Type::real) parameter.domain = read_range<Float>(field);
  if (type == Type::integer) parameter.domain = read_range<Int>(field);
  if (type == Type::choice) parameter.domain = read_choice(field);
  if (type == Type::constant) parameter.domain = read_constant(field);
  parameter.was = read_was(field, parameter);
  return field.mistakes() == mistakes ? std::optional(parameter) : std::nullopt;
}

std::vector<Field> SpaceAsRead::parameters_in(const Field& field, std::string_view example) const {
  if (field.is_map()) field.allow_keys({names.begin(), names.end()});
  std::vector<Field> entries = field.entries(example);
  std::erase_if(entries, [&](const Field& entry) { return find(sound, entry.key()) == nullptr; });
  return entries;
}

std::optional<Value> SpaceAsRead::value_for(std::string_view name, const Field& field) const {
  return value_among(listed_values(find(sound, name)), field);
}

void read_space(const Field& field, Draft& draft) {
  SpaceAsRead& space = draft.space;
  const std::vector<Field> entries = field.entries("{lr: {type: float, low: 0.001, high: 0.1}}");
  if (entries.size() > kMostParameters) {
    field.abandon("has " + std::to_string(entries.size()) + " parameters, past the limit of 1,000");
  }
  for (const Field& entry : entries) {
    space.names.push_back(entry.key());
    auto parameter = read_parameter(entry);
    if (!parameter) continue;
    const auto problems = Space{{*parameter}}.problems();
    field.report(problems);
    if (problems.empty()) refuse_slips(entry, *parameter);
    if (problems.empty()) space.sound.parameters.push_back(std::move(*parameter));
  }
  read_conditions(field, space);
  draft.experiment.space = space.sound;
}

void read_first(const Field& field, Draft& draft) {
  // An empty config keeps the place of a wrong one, since problems are found by index.
  for (const Field& item : field.items())
    draft.experiment.search.first.push_back(read_config(item, draft.space).value_or(Config()));
}

}  // namespace ratchet::experiment

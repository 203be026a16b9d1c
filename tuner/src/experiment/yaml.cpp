#include "experiment/yaml.hpp"

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"
#include "experiment/duration.hpp"

namespace ratchet::experiment {

std::string yaml(bool truth) { return truth ? "true" : "false"; }
std::string yaml(std::int64_t number) { return std::to_string(number); }
std::string yaml(std::uint64_t number) { return std::to_string(number); }
std::string yaml(double number) { return document::format_number(number); }
std::string yaml(Experiment::Duration time) { return format_duration(time); }

std::string yaml(const std::string& text) {
  constexpr std::string_view kFirst = "abcdefghijklmnopqrstuvwxyz_./";
  constexpr std::string_view kOthers = "abcdefghijklmnopqrstuvwxyz_./-0123456789";
  const std::string lower = document::lower_case(text);
  const bool is_plain = lower.find_first_of(kFirst) == 0 &&
                        lower.find_first_not_of(kOthers) == std::string::npos && lower != "null" &&
                        !document::parse_boolean(text) && !document::parse_number(text);
  return is_plain ? text : Value(text).to_json();
}

std::string yaml(const Value& value) {
  if (const auto* text = value.as<std::string>()) return yaml(*text);
  if (const auto* list = value.as<Value::List>()) return yaml(*list);
  return value.to_json();
}

std::string yaml(const Config& config) {
  Settings settings;
  for (const auto& [name, value] : config) settings.push_back({name, yaml(value)});
  return config.empty() ? "{}" : inline_map(settings);
}

std::string inline_map(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (!value.empty()) text.append(text.empty() ? "{" : ", ").append(yaml(key)).append(": ").append(value);
  }
  return text.empty() ? text : text + '}';
}

Setting bounds_setting(const std::string& metric, std::optional<double> at_most,
                       std::optional<double> at_least) {
  const std::string bounds = inline_map({{"at_most", yaml(at_most)}, {"at_least", yaml(at_least)}});
  return {metric, bounds.empty() ? "{}" : bounds};
}

std::string block_map(const Settings& settings, std::string_view indent) {
  std::string text;
  for (const auto& [key, value] : settings) {
    if (value.empty()) continue;
    text.append("\n")
        .append(indent)
        .append(yaml(key))
        .append(value.starts_with('\n') ? ":" : ": ")
        .append(value);
  }
  return text;
}

}  // namespace ratchet::experiment

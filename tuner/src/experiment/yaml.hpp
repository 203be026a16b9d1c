#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/experiment.hpp>

// Writes values as YAML that reads back exactly. yaml-cpp's emitter would leave the quotes off text such as
// 10_000, and writes numbers by the locale.
namespace ratchet::experiment {

struct Setting {
  std::string key;
  std::string value;  ///< YAML; a mapping leaves the setting out if this is empty
};

using Settings = std::vector<Setting>;

std::string yaml(bool truth);
std::string yaml(std::int64_t number);
std::string yaml(std::uint64_t number);
std::string yaml(double number);
std::string yaml(Experiment::Duration time);
std::string yaml(const std::string& text);
std::string yaml(const Value& value);
std::string yaml(const Config& config);

template <class T>
std::string yaml(const std::vector<T>& items) {
  std::string text;
  for (const T& item : items) text += (text.empty() ? "" : ", ") + yaml(item);
  return '[' + text + ']';
}

/// Empty for none.
template <class T>
std::string yaml(const std::optional<T>& value) {
  return value ? yaml(*value) : "";
}

/// Empty for an empty text or list.
template <class T>
std::string yaml_unless_empty(const T& value) {
  if constexpr (requires { value.empty(); }) {
    if (value.empty()) return "";
  }
  return yaml(value);
}

/// A mapping on one line; empty if no setting has a value.
std::string inline_map(const Settings& settings);

/// An entry of `stop` or of `require`.
Setting bounds_setting(const std::string& metric, std::optional<double> at_most,
                       std::optional<double> at_least);

/// A line for each setting. Each begins with its line break.
std::string block_map(const Settings& settings, std::string_view indent = "  ");

}  // namespace ratchet::experiment

#include <ratchet/config.hpp>

#include <algorithm>
#include <cmath>

#include "json/tree.hpp"
#include "values/json.hpp"

namespace ratchet {
namespace {

constexpr int kMaxDepth = 32;

[[noreturn]] void refuse(std::string_view name, const Value& value, const std::string& wanted) {
  throw ConfigError("parameter `" + std::string(name) + "` is " + value.to_json() + ", which is not " +
                    wanted);
}

Value value_from(const std::string& name, const values::Json& json, int depth) {
  if (json.is_null()) return nullptr;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>())) {
    throw ConfigError("parameter `" + name + "` is too large for a 64-bit integer");
  }
  if (json.is_number()) return json.get<std::int64_t>();
  if (json.is_string()) return json.get<std::string>();
  if (!json.is_array())
    throw ConfigError("parameter `" + name + "` must be a number, a boolean, text, a list or null");
  if (depth == kMaxDepth) throw ConfigError("parameter `" + name + "` is more than 32 lists deep");
  Value::List items;
  for (const auto& item : json) items.push_back(value_from(name, item, depth + 1));
  return items;
}

}  // namespace

values::Json values::to_json(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Value::List>) {
          Json items = Json::array();
          for (const Value& item : held) items.push_back(to_json(item));
          return items;
        } else {
          return Json(held);
        }
      },
      value.data());
}

Config values::config_from(const Json& object) {
  if (!object.is_object()) throw ConfigError("a config must be a JSON object, such as {\"lr\": 0.01}");
  Config config;
  for (const auto& [name, value] : object.items()) config.set(name, value_from(name, value, 0));
  return config;
}

std::string Value::to_json() const { return json::dump(values::to_json(*this)); }

bool detail::to_bool(std::string_view name, const Value& value) {
  if (const auto* held = value.as<bool>()) return *held;
  refuse(name, value, "true or false");
}

std::int64_t detail::to_integer(std::string_view name, const Value& value, std::int64_t low,
                                std::uint64_t high) {
  std::int64_t whole = 0;
  if (const auto* integer = value.as<std::int64_t>()) {
    whole = *integer;
  } else if (const auto* real = value.as<double>();
             real && std::trunc(*real) == *real && std::abs(*real) < 0x1p63) {
    whole = static_cast<std::int64_t>(*real);
  } else {
    refuse(name, value, "an integer");
  }
  if (whole < low || std::cmp_greater(whole, high)) {
    refuse(name, value, "between " + std::to_string(low) + " and " + std::to_string(high));
  }
  return whole;
}

double detail::to_real(std::string_view name, const Value& value, double largest) {
  if (const auto* integer = value.as<std::int64_t>()) {
    const auto real = static_cast<double>(*integer);
    if (real >= 0x1p63 || static_cast<std::int64_t>(real) != *integer)
      refuse(name, value, "exact as a float");
    return real;
  }
  const auto* real = value.as<double>();
  if (real == nullptr) refuse(name, value, "a number");
  if (std::abs(*real) > largest) refuse(name, value, "within the range of the type asked for");
  return *real;
}

const std::string& detail::to_text(std::string_view name, const Value& value) {
  if (const auto* held = value.as<std::string>()) return *held;
  refuse(name, value, "text");
}

const Value::List& detail::to_list(std::string_view name, const Value& value) {
  if (const auto* held = value.as<Value::List>()) return *held;
  refuse(name, value, "a list");
}

Config::Config(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

Config Config::from_json(std::string_view json) {
  try {
    return values::config_from(values::Json::parse(json));
  } catch (const values::Json::exception& error) {
    throw ConfigError(error.what());
  }
}

std::string Config::to_json() const {
  values::Json object = values::Json::object();
  for (const auto& [name, value] : entries_) object[name] = values::to_json(value);
  return json::dump(object);
}

const Value* Config::find(std::string_view name) const {
  for (const auto& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

const Value& Config::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  std::string names;
  for (const auto& entry : entries_) names += (names.empty() ? "" : ", ") + entry.first;
  throw ConfigError("the config has no parameter `" + std::string(name) + "`; " +
                    (names.empty() ? "it is empty" : "it has " + names));
}

void Config::set(std::string name, Value value) {
  for (auto& entry : entries_) {
    if (entry.first == name) {
      entry.second = std::move(value);
      return;
    }
  }
  entries_.emplace_back(std::move(name), std::move(value));
}

Config Config::without_nulls() const {
  Config rest = *this;
  std::erase_if(rest.entries_, [](const Entry& entry) { return entry.second.is_null(); });
  return rest;
}

bool Config::operator==(const Config& other) const {
  return std::is_permutation(begin(), end(), other.begin(), other.end());
}

}  // namespace ratchet

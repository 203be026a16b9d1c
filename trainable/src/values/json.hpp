#pragma once

#include <nlohmann/json.hpp>

#include <ratchet/config.hpp>
#include <ratchet/metrics.hpp>

namespace ratchet::values {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);

/// Throws ConfigError, naming the parameter.
Config config_from(const Json& object);

/// These build no JSON tree. What is not finite is the string "nan", "inf" or "-inf".
void append_json(std::string& out, double value);
void append_json(std::string& out, const Metrics& metrics);

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ratchet::values

#pragma once

#include <nlohmann/json.hpp>

#include <ratchet/config.hpp>
#include <ratchet/metrics.hpp>

#include "json/writer.hpp"

namespace ratchet::values {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);

/// Throws ConfigError, naming the parameter.
Config config_from(const Json& object);

/// Writes the metrics so that `Metrics::from_json` reads them back: what is not finite is the string "nan",
/// "inf" or "-inf".
void write_metrics(json::Writer& out, const Metrics& metrics);

}  // namespace ratchet::values

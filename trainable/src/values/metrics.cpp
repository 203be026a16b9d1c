#include <ratchet/metrics.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "values/json.hpp"

namespace ratchet {
namespace {

double number_from(const std::string& name, const values::Json& json) {
  if (json.is_number()) return json.get<double>();
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (json == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (json == "inf") return std::numeric_limits<double>::infinity();
  if (json == "-inf") return -std::numeric_limits<double>::infinity();
  throw std::invalid_argument("metric `" + name + "` is not a number");
}

// Results are hot, and nearly every name needs no escaping.
void append_name(std::string& out, const std::string& name) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(name.begin(), name.end(), is_plain)) {
    out.append(1, '"').append(name).append(1, '"');
  } else {
    out += values::dump(name);
  }
}

}  // namespace

void values::append_json(std::string& out, double value) {
  if (std::isnan(value)) {
    out += "\"nan\"";
  } else if (std::isinf(value)) {
    out += value > 0 ? "\"inf\"" : "\"-inf\"";
  } else if (value == 0 && std::signbit(value)) {
    out += "-0.0";  // "-0" would be read as an integer, and lose its sign
  } else {
    std::array<char, 32> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
}

void values::append_json(std::string& out, const Metrics& metrics) {
  out += '{';
  for (const Metrics::Entry& entry : metrics) {
    if (out.back() != '{') out += ',';
    append_name(out, entry.name);
    out += ':';
    append_json(out, entry.value);
  }
  out += '}';
}

Metrics values::metrics_from(const Json& object) {
  if (!object.is_object()) throw std::invalid_argument("metrics must be a JSON object");
  std::vector<Metrics::Entry> entries;
  entries.reserve(object.size());
  for (const auto& [name, value] : object.items()) entries.emplace_back(name, number_from(name, value));
  return Metrics(std::move(entries));
}

Metrics::Metrics(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const Entry& entry : entries) (*this)[entry.name] = entry.value;
}

Metrics Metrics::unfinished() {
  Metrics metrics;
  metrics.unfinished_ = true;
  return metrics;
}

double& Metrics::operator[](std::string_view name) {
  for (Entry& entry : entries_) {
    if (entry.name == name) return entry.value;
  }
  return entries_.emplace_back(std::string(name), 0).value;
}

std::optional<double> Metrics::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.name == name) return entry.value;
  }
  return std::nullopt;
}

double Metrics::at(std::string_view name) const {
  if (const auto value = find(name)) return *value;
  throw std::out_of_range("there is no metric `" + std::string(name) + "`");
}

std::string Metrics::to_json() const {
  std::string out;
  values::append_json(out, *this);
  return out;
}

Metrics Metrics::from_json(std::string_view json) {
  try {
    return values::metrics_from(values::Json::parse(json));
  } catch (const values::Json::exception& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace ratchet

#include <ratchet/metrics.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "values/json.hpp"

namespace ratchet {
namespace {

// The head checks every result with this, so it builds no tree.
class MetricsReader final : public values::Json::json_sax_t {
 public:
  std::vector<Metrics::Entry> entries;

  bool key(string_t& name) override {
    entries.emplace_back(name, 0);
    return true;
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return take(value); }
  bool number_integer(number_integer_t value) override { return take(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return take(static_cast<double>(value)); }
  bool boolean(bool value) override { return take(value ? 1 : 0); }
  bool string(string_t& text) override {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (text == "nan") return take(std::numeric_limits<double>::quiet_NaN());
    return text == "inf" ? take(kInfinity) : text == "-inf" ? take(-kInfinity) : null();
  }
  bool null() override {
    throw std::invalid_argument(entries.empty() ? "metrics must be a JSON object"
                                                : "metric `" + entries.back().name + "` is not a number");
  }
  bool binary(binary_t& /*bytes*/) override { return null(); }
  bool start_object(std::size_t /*size*/) override { return entries.empty() || null(); }
  bool start_array(std::size_t /*size*/) override { return null(); }
  bool end_object() override { return true; }
  bool end_array() override { return true; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    throw std::invalid_argument(error.what());
  }

 private:
  bool take(double value) {
    if (entries.empty()) return null();
    entries.back().value = value;
    return true;
  }
};

bool repeats_a_name(const std::vector<Metrics::Entry>& entries) {
  if (entries.size() < 2) return false;
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const Metrics::Entry& entry : entries) names.emplace_back(entry.name);
  std::sort(names.begin(), names.end());
  return std::adjacent_find(names.begin(), names.end()) != names.end();
}

}  // namespace

void values::write_metrics(json::Writer& out, const Metrics& metrics) {
  out.begin_object();
  for (const auto& [name, value] : metrics) {
    if (std::isfinite(value)) {
      member(out, name, value);
    } else {
      member(out, name, std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    }
  }
  out.end_object();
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
  json::Writer out;
  values::write_metrics(out, *this);
  return out.take();
}

Metrics Metrics::from_json(std::string_view json) {
  MetricsReader reader;
  values::Json::sax_parse(json, &reader);
  if (!repeats_a_name(reader.entries)) return Metrics(std::move(reader.entries));
  Metrics metrics;
  for (const Entry& entry : reader.entries) metrics[entry.name] = entry.value;
  return metrics;
}

}  // namespace ratchet

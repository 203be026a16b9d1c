#include "report/json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include <nlohmann/json.hpp>

namespace ratchet::report {

void append_json(std::string& out, Json json) {
  // JSON lets DEL and the C1 controls stand unescaped, but terminals obey them.
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string_view text = json.text;
  while (!text.empty()) {
    const auto plain =
        std::ranges::find_if(text, [](char c) { return c == '\x7f' || c == '\xc2'; }) - text.begin();
    const std::string_view next = text.substr(plain, text.substr(plain).starts_with('\xc2') ? 2 : 1);
    out += text.substr(0, plain);
    text.remove_prefix(plain + next.size());
    if (next.empty()) return;
    if (const auto code = static_cast<unsigned char>(next.back()); code < 0xa0) {
      out.append("\\u00").append({kHex[code >> 4], kHex[code & 15]});
    } else {
      out += next;
    }
  }
}

void append_json(std::string& out, std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    append_json(out,
                Json{nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
  }
}

void append_json(std::string& out, double number) {
  constexpr double kExactIntegers = 0x1p53;
  if (!std::isfinite(number)) {
    out += "null";
  } else if (number == 0 && std::signbit(number)) {
    out += "-0.0";
  } else if (std::trunc(number) == number && std::abs(number) < kExactIntegers) {
    out += std::to_string(static_cast<std::int64_t>(number));  // not 1e+05, which is read as a float
  } else {
    std::array<char, 32> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
}

void append_json(std::string& out, const Metrics& metrics) {
  out += '{';
  for (const auto& [name, value] : metrics) {
    separate(out);
    append_json(out, name);
    out += ':';
    append_json(out, value);
  }
  out += '}';
}

Metrics metrics_of(const Result& result) {
  if (result.iteration == 0) return {};
  Metrics metrics = result.metrics.empty() ? Metrics() : Metrics::from_json(result.metrics);
  metrics["training_iteration"] = static_cast<double>(result.iteration);
  metrics["time_this_iter_s"] = result.seconds;
  metrics["time_total_s"] = result.total_seconds;
  metrics["timestamp"] = result.timestamp;
  return metrics;
}

}  // namespace ratchet::report

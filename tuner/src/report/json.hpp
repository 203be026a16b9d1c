#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include <ratchet/metrics.hpp>

#include "messages/progress.hpp"

// Reports are too large to build as trees, so they are written piece by piece.
namespace ratchet::report {

/// Text that is JSON already.
struct Json {
  std::string_view text;
};

/// Bytes that are not UTF-8 become U+FFFD, and every control character is escaped.
void append_json(std::string& out, std::string_view text);
/// Round-trips. What is not finite is null.
void append_json(std::string& out, double number);
void append_json(std::string& out, const Metrics& metrics);
void append_json(std::string& out, Json json);

template <std::integral T>
void append_json(std::string& out, T number) {
  if constexpr (std::same_as<T, bool>) {
    out += number ? "true" : "false";
  } else {
    out += std::to_string(number);
  }
}

template <class T>
void append_json(std::string& out, const std::optional<T>& value) {
  value ? append_json(out, *value) : append_json(out, Json{"null"});
}

/// Starts an element of the object or array that `out` leaves open.
inline void separate(std::string& out) {
  if (!out.empty() && out.back() != '{' && out.back() != '[') out += ',';
}

/// Adds a member to the object that `out` leaves open. `key` needs no escaping.
void member(std::string& out, std::string_view key, const auto& value) {
  separate(out);
  out.append(1, '"').append(key).append("\":");
  append_json(out, value);
}

inline std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// The trainable's metrics and then Ratchet's own four, which replace any of the same name. None before the
/// first step.
Metrics metrics_of(const Result& result);

}  // namespace ratchet::report

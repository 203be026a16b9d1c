#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The one place where unquoted text becomes a number or a boolean. No locale plays a part.
namespace ratchet::document {

struct Number {
  double real = 0;          ///< not finite for .inf, .nan and whatever a double cannot hold
  bool is_integer = false;  ///< written without a point or an exponent
  /// The absolute value, if it is whole and known exactly; so 1e3 has one.
  std::optional<std::uint64_t> magnitude;

  std::optional<std::int64_t> whole() const;
};

/// Reads 1e-3, .5, +3, 10_000, 010 (ten), 0x1f and 0o17.
std::optional<Number> parse_number(std::string_view text);

/// The shortest text that reads back as the same double.
std::string format_number(double number);

/// True for the likes of 0,5 and 1,000.
bool is_number_with_comma(std::string_view text);

/// `true` or `false`, in any case. This is all that counts where text would do too.
std::optional<bool> parse_true_or_false(std::string_view text);

/// Also yes, no, on and off.
std::optional<bool> parse_boolean(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace ratchet::document

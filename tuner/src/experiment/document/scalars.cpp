#include "experiment/document/scalars.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <boost/nowide/utf/convert.hpp>

#include "experiment/document/wording.hpp"

namespace ratchet::document {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Drops each `separator` that stands between two digits.
std::string ungrouped(std::string_view text, char separator) {
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool inside = i > 0 && i + 1 < text.size() && is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (text[i] != separator || !inside) digits += text[i];
  }
  return digits;
}

std::optional<Number> parse_digits(std::string_view digits, int base) {
  std::uint64_t magnitude = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, magnitude, base);
  if (error != std::errc() || end != last) return std::nullopt;
  return Number{static_cast<double>(magnitude), true, magnitude};
}

std::optional<Number> parse_unsigned(std::string_view text) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.')) return std::nullopt;
  const std::string digits = lower_case(ungrouped(text, '_'));
  if (digits == ".inf" || digits == ".nan") return Number{kInfinity};
  if (digits.starts_with("0x")) return parse_digits(digits.substr(2), 16);
  if (digits.starts_with("0o")) return parse_digits(digits.substr(2), 8);
  if (const auto integer = parse_digits(digits, 10)) return integer;

  Number number;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number.real);
  if (end != last) return std::nullopt;
  if (error != std::errc()) number.real = kInfinity;
  number.is_integer = std::all_of(digits.begin(), digits.end(), is_digit);
  if (number.real <= 0x1p53 && std::trunc(number.real) == number.real) {
    number.magnitude = static_cast<std::uint64_t>(number.real);
  }
  return number;
}

}  // namespace

std::optional<std::int64_t> Number::whole() const {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  if (!magnitude || *magnitude > kLargest + (real < 0 ? 1 : 0)) return std::nullopt;
  return static_cast<std::int64_t>(real < 0 ? 0 - *magnitude : *magnitude);
}

std::optional<Number> parse_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  auto number = parse_unsigned(text);
  if (number && negative) number->real = -number->real;
  return number;
}

std::string format_number(double number) {
  std::array<char, 32> text{};
  const bool whole = std::abs(number) < 1e15 && std::trunc(number) == number;  // 100000, not 1e+05
  const auto written = whole ? std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed)
                             : std::to_chars(text.begin(), text.end(), number);
  return {text.data(), written.ptr};
}

bool is_number_with_comma(std::string_view text) {
  return text.find(',') != std::string_view::npos && parse_number(ungrouped(text, ','));
}

std::optional<bool> parse_true_or_false(std::string_view text) {
  const std::string word = lower_case(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "yes" || word == "on") return true;
  if (word == "no" || word == "off") return false;
  return parse_true_or_false(word);
}

bool is_utf8(std::string_view text) {
  return boost::nowide::utf::convert_string<char>(text.data(), text.data() + text.size()) == text;
}

}  // namespace ratchet::document

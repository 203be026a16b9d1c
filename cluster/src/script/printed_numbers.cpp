#include "script/printed_numbers.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

namespace ratchet::script {
namespace {

std::string_view unwrapped(std::string_view text) {
  for (const std::string_view wrapping : {"tensor(", "np.float64(", "np.float32(", "array(", "Array(", "["}) {
    if (text.starts_with(wrapping)) text.remove_prefix(wrapping.size());
  }
  return text.substr(std::min(text.find_first_not_of(" \t+"), text.size()));
}

}  // namespace

// `\S+` also takes what follows the number, as in "0.3," or "93%".
std::optional<double> leading_number(std::string_view text) {
  text = unwrapped(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view rest = text.substr(static_cast<std::size_t>(end - text.data()));
  const bool splits_a_number = rest.starts_with(',') && rest.find_first_of("0123456789") == 1;
  const bool splits_a_word =
      !std::isfinite(number) && !rest.empty() && std::isalpha(static_cast<unsigned char>(rest.front())) != 0;
  if (error != std::errc() || splits_a_number || splits_a_word) return std::nullopt;
  return number;
}

bool same(double one, double other) { return one == other || (std::isnan(one) && std::isnan(other)); }

bool rounds_to(double number, std::string_view text, std::size_t least_decimals) {
  const std::optional<double> printed = leading_number(text);
  if (!printed || same(number, *printed)) return printed.has_value();
  text = unwrapped(text);
  const auto end_of_digits = [&](std::size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size());
  };
  const std::size_t point = end_of_digits(1);
  const std::size_t end = text.substr(point).starts_with('.') ? end_of_digits(point + 1) : point;
  const std::size_t decimals = end > point ? end - point - 1 : 0;
  const bool has_exponent = end < text.size() && (text[end] == 'e' || text[end] == 'E');
  return decimals >= least_decimals &&
         leading_number(has_exponent ? fmt::format("{:.{}e}", number, decimals)
                                     : fmt::format("{:.{}f}", number, decimals)) == printed;
}

bool agree_as_printed(std::string_view one, std::string_view other, std::size_t least_decimals) {
  const auto gives = [&](std::string_view from, std::string_view to) {
    const std::optional<double> number = leading_number(from);
    return number && rounds_to(*number, to, least_decimals);
  };
  return gives(one, other) || gives(other, one);
}

}  // namespace ratchet::script

#pragma once

#include <optional>
#include <string_view>

namespace ratchet::script {

/// The number that the text starts with. None if it has two readings, as "0,5" and "1,024" have.
std::optional<double> leading_number(std::string_view text);

/// Equal, or both NaN.
bool same(double one, double other);

/// Whether the text starts with this number, whole or rounded to that many decimals or more.
bool rounds_to(double number, std::string_view text, std::size_t least_decimals = 2);

/// Whether either is the other, rounded in that way.
bool agree_as_printed(std::string_view one, std::string_view other, std::size_t least_decimals = 2);

}  // namespace ratchet::script

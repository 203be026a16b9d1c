#pragma once

#include <optional>
#include <string_view>

namespace ratchet::script {

/// The number that the text starts with. None if it has two readings, as "0,5" and "1,024" have.
std::optional<double> leading_number(std::string_view text);

/// Equal, or both NaN.
bool same(double one, double other);

/// Whether the text starts with this number, whole or rounded to two decimals or more.
bool rounds_to(double number, std::string_view text);

}  // namespace ratchet::script

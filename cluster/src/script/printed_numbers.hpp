#pragma once

#include <optional>
#include <string_view>

namespace ratchet::script {

/// The number that the text starts with. None if it has two readings, as "0,5" and "1,024" have.
std::optional<double> leading_number(std::string_view text);

/// Equal, or both NaN.
bool same(double one, double other);

/// Whether the two are one number, printed to more or fewer digits.
bool agree(double one, double other);

}  // namespace ratchet::script

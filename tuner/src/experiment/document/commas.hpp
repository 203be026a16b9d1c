#pragma once

#include <cstddef>
#include <optional>

#include "experiment/document/node.hpp"

// Between brackets a comma ends a value, so the parser cuts 0,5 in two without complaint.
namespace ratchet::document {

/// True if only a comma stands between two scalars, and together they look like one number.
bool is_cut_at_comma(const Node& before, const Node& after);

/// The first item that begins a number with a comma, as in [0,5, 0,9] or [0,01]. Lists such as [0,5] and
/// [16, 32,64] are taken as they stand.
std::optional<std::size_t> find_number_with_comma(const Node& list);

}  // namespace ratchet::document

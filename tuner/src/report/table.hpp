#pragma once

#include <string>
#include <string_view>
#include <vector>

// Lays out printable text in a terminal's columns.
namespace ratchet::report {

std::size_t width_of(std::string_view text);

/// `text` if it fits; otherwise its start, and "...".
std::string fit(std::string_view text, std::size_t width);

using Row = std::vector<std::string>;

/// A line for each row, without a line break. `alignment` has `<` or `>` for each column.
std::vector<std::string> tabulate(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace ratchet::report

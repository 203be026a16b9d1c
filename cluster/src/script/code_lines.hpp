#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace ratchet::script {

/// A script's code, without comments, and joined while a bracket is open.
using Lines = std::vector<std::string>;

/// Whether one of the lines has a match of this regular expression.
bool has(const Lines& lines, const std::string& pattern);

std::size_t indent_of(const std::string& line);

/// The line that begins the block which has this one, such as its `if` or its `for`.
std::optional<std::size_t> header_of(const Lines& lines, std::size_t index);

}  // namespace ratchet::script

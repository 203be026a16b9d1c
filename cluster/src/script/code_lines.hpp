#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ratchet::script {

/// A script's code, without comments, and joined while a bracket is open.
using Lines = std::vector<std::string>;

/// Whether one of the lines has a match of this regular expression.
bool has(const Lines& lines, const std::string& pattern);

std::size_t indent_of(const std::string& line);

}  // namespace ratchet::script

#pragma once

#include <string>
#include <string_view>

#include <ratchet/value.hpp>

// Cells of a CSV file, in which users' text stays text.
namespace ratchet::report {

std::string text_cell(std::string_view text);
std::string value_cell(const Value& value);

}  // namespace ratchet::report

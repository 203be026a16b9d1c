#include "report/cells.hpp"

#include <csv.h>

namespace ratchet::report {

// Spreadsheets run a cell that starts like a formula, quoted or not, unless an apostrophe comes first. Some
// also split cells at `;`, a tab or a space.
std::string text_cell(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \n");
  const bool is_like_formula = start != std::string_view::npos &&
                               std::string_view("=+-@\t\r").find(text[start]) != std::string_view::npos;
  std::string cell = (is_like_formula ? "'" : "") + std::string(text);
  const bool needs_quotes = text.empty() || text.find_first_of(",;\"\t\r\n ") != std::string_view::npos;
  if (!needs_quotes) return cell;
  std::string quoted(::csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  ::csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

std::string value_cell(const Value& value) {
  if (const auto* text = value.as<std::string>()) return text_cell(*text);
  return value.as<Value::List>() != nullptr ? text_cell(value.to_json()) : value.to_json();
}

}  // namespace ratchet::report

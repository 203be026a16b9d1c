#include "store/layout.hpp"

#include <algorithm>

namespace ratchet::store {
namespace {

std::string joined(const std::vector<ColumnLayout>& columns, const auto& text_of) {
  std::string list;
  for (const ColumnLayout& column : columns) list.append(list.empty() ? "" : ", ").append(text_of(column));
  return list;
}

}  // namespace

bool TableLayout::changed_after(std::int64_t format) const {
  return shape.since > format ||
         std::ranges::any_of(columns, [&](const ColumnLayout& one) { return one.since.format > format; });
}

std::string column_names(const std::vector<ColumnLayout>& columns) {
  return joined(columns, [](const ColumnLayout& column) { return column.name; });
}

std::string insertion(std::string_view verb, const TableLayout& table) {
  return std::string(verb) + " INTO " + table.shape.name + "(" + column_names(table.columns) + ") VALUES(" +
         joined(table.columns, [](const ColumnLayout& /*column*/) { return "?"; }) + ")";
}

std::string deletion(const TableShape& table) {
  std::string marks = "?";
  for (auto more = std::ranges::count(std::string_view(table.key), ','); more > 0; --more) marks += ", ?";
  return std::string("DELETE FROM ") + table.name + " WHERE (" + table.key + ") = (" + marks + ")";
}

std::string creation(const TableLayout& table, std::string_view name) {
  std::string parts = joined(
      table.columns, [](const ColumnLayout& column) { return std::string(column.name) + " " + column.type; });
  parts.append(", PRIMARY KEY(").append(table.shape.key).append(")");
  return "CREATE TABLE " + std::string(name) + "(" + parts + ")" +
         (table.shape.clustered ? " WITHOUT ROWID" : "");
}

std::string upgraded_rows(const TableLayout& table, std::int64_t format) {
  const bool existed = table.shape.since <= format;
  const auto value_of = [&](const ColumnLayout& column) {
    const char* value = column.since.format > format ? column.since.before : column.name;
    return std::string(existed ? value : "NULL") + " AS " + column.name;
  };
  return "SELECT " + joined(table.columns, value_of) +
         (existed ? std::string(" FROM main.") + table.shape.name : " WHERE 0");
}

}  // namespace ratchet::store

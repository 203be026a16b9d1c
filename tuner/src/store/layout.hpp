#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The description of a table, and the SQL that follows from it.
namespace ratchet::store {

/// The format that brought a column, and what its value is in a row of the format before.
struct Since {
  std::int64_t format = 1;
  const char* before = "NULL";  ///< an SQL expression over the older table
};

struct ColumnLayout {
  const char* name;
  const char* type;
  Since since;
};

struct TableShape {
  const char* name;
  const char* key;         ///< its columns, with commas between them
  bool clustered = false;  ///< its rows are kept in the order of their key, with no rowid
  std::int64_t since = 1;  ///< the format that brought it
};

struct TableLayout {
  TableShape shape;
  std::vector<ColumnLayout> columns;

  /// Whether a database of this format lacks the table, or some of its columns.
  bool changed_after(std::int64_t format) const;
};

std::string column_names(const std::vector<ColumnLayout>& columns);
/// `verb` is INSERT or one of its kin. The statement has a parameter for each column.
std::string insertion(std::string_view verb, const TableLayout& table);
/// The statement has a parameter for each column of the key.
std::string deletion(const TableShape& table);
std::string creation(const TableLayout& table, std::string_view name);
/// A SELECT that gives the table's rows with today's columns, from a database of an older format.
std::string upgraded_rows(const TableLayout& table, std::int64_t format);

}  // namespace ratchet::store

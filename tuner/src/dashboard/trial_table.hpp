#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "store/reader.hpp"

// The table of trials, which the server filters, sorts and pages.
namespace ratchet::dashboard {

/// A cell is a finite number, a text or empty. Booleans, lists and null are their JSON, as text.
using Cell = std::variant<double, std::string, std::monostate>;

struct Column {
  enum class Role { fact, objective, parameter, metric };

  std::string key;  ///< such as "state", "config/lr" or "metrics/loss"
  std::string title;
  Role role = Role::fact;
  bool is_text = false;
  bool is_hidden = false;  ///< It is there for the filter.
  bool is_log = false;
  bool is_whole = false;
  std::vector<Cell> choices;  ///< empty for a range
};

struct TrialRow {
  std::vector<Cell> cells;
  std::optional<double> loss;  ///< by the first objective, whatever the limits; none if it may not be best
};

struct TrialTable {
  std::vector<Column> columns;
  std::vector<TrialRow> rows;  ///< by id
};

TrialTable table_of(store::Reader& reader);

/// A term of the filter, as page/filter.js has read it. The sign `~` looks for a word in every column.
struct RowCondition {
  std::string column;
  std::string sign;
  std::string operand;
};

struct TableQuery {
  std::vector<RowCondition> conditions;
  std::string sort;  ///< a column's key
  bool is_descending = false;
  std::size_t page = 0;
  std::optional<std::size_t> sample;  ///< in place of a page: so many rows, evenly spread
};

/// page/query.js does the same inside an exported file, which has no server.
std::string page_json(const TrialTable& table, const TableQuery& query);

/// A share for each parameter, or null while there are too few trials. docs/dashboard.md states the method.
std::string importance_json(const TrialTable& table);

}  // namespace ratchet::dashboard

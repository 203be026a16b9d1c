// Filters, sorts and pages the table of trials.

#include <algorithm>
#include <array>
#include <charconv>

#include "dashboard/even_sample.hpp"
#include "dashboard/trial_table.hpp"
#include "json/writer.hpp"

namespace ratchet::dashboard {
namespace {

constexpr std::size_t kPageRows = 50;

bool is_empty(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }

std::size_t index_of(const TrialTable& table, const std::string& key) {
  const auto column = std::ranges::find(table.columns, key, &Column::key);
  if (column == table.columns.end()) throw InputError("the table has no column `" + key + "`");
  return column - table.columns.begin();
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

template <class T>
bool compares(const T& one, std::string_view sign, const T& other) {
  if (sign == "!=") return one != other;
  return one == other ? sign.ends_with('=') : sign.starts_with(one < other ? '<' : '>');
}

/// A condition, ready to be applied to many rows.
class RowTest {
 public:
  RowTest(const TrialTable& table, const RowCondition& condition)
      : sign_(condition.sign), text_(condition.operand) {
    if (sign_ != "~") column_ = index_of(table, condition.column);
    double number = 0;
    const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), number);
    if (error == std::errc() && end == text_.data() + text_.size()) number_ = number;
  }

  bool admits(const TrialRow& row) const {
    if (!column_) return std::ranges::any_of(row.cells, [&](const Cell& cell) { return has_word(cell); });
    const Cell& cell = row.cells[*column_];
    if (const auto* text = std::get_if<std::string>(&cell)) return compares(*text, sign_, text_);
    if (is_empty(cell)) return false;
    return number_ ? compares(std::get<double>(cell), sign_, *number_) : sign_ == "!=";
  }

 private:
  bool has_word(const Cell& cell) const {
    const auto* text = std::get_if<std::string>(&cell);
    if (text == nullptr) return number_ && cell == Cell(*number_);
    const auto is_same = [](char one, char other) { return lower(one) == lower(other); };
    return std::search(text->begin(), text->end(), text_.begin(), text_.end(), is_same) != text->end();
  }

  std::string sign_;
  std::string text_;
  std::optional<std::size_t> column_;
  std::optional<double> number_;
};

void append_cell(json::Writer& out, const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return out.value(*number);
  is_empty(cell) ? out.value(std::nullopt) : out.value(std::get<std::string>(cell));
}

void append_column(json::Writer& out, const Column& column) {
  constexpr std::array<std::string_view, 4> kRoles{"fact", "objective", "parameter", "metric"};
  members(out, "key", column.key, "title", column.title, "role",
          kRoles.at(static_cast<std::size_t>(column.role)));
  members(out, "text", column.is_text, "hidden", column.is_hidden, "log", column.is_log, "whole",
          column.is_whole);
  if (!column.choices.empty())
    array_member(out, "choices", column.choices, [&](const Cell& choice) { append_cell(out, choice); });
}

}  // namespace

std::string page_json(const TrialTable& table, const TableQuery& query) {
  std::vector<const TrialRow*> rows;
  for (const TrialRow& row : table.rows) rows.push_back(&row);
  std::optional<std::size_t> unmet;  // the condition that has ruled out the last row
  for (std::size_t i = 0; i < query.conditions.size() && !rows.empty(); ++i) {
    const RowTest test(table, query.conditions[i]);
    std::erase_if(rows, [&](const TrialRow* row) { return !test.admits(*row); });
    if (rows.empty()) unmet = i;
  }
  const std::size_t by = query.sort.empty() ? 0 : index_of(table, query.sort);
  std::ranges::stable_sort(rows, [&](const TrialRow* one, const TrialRow* other) {
    const Cell& a = one->cells[by];
    const Cell& b = other->cells[by];
    return query.is_descending && !is_empty(a) && !is_empty(b) ? b < a : a < b;
  });

  const std::size_t matching = rows.size();
  const std::size_t page = std::min(query.page, matching == 0 ? 0 : (matching - 1) / kPageRows);
  if (query.sample) {
    rows = even_sample(std::move(rows), *query.sample);
  } else {
    rows.erase(rows.begin(), rows.begin() + page * kPageRows);
    rows.resize(std::min(rows.size(), kPageRows));
  }

  json::Writer out;
  out.begin_object();
  members(out, "total", table.rows.size(), "matching", matching, "page", page, "unmet", unmet);
  objects_member(out, "columns", table.columns, [&](const Column& column) { append_column(out, column); });
  array_member(out, "rows", rows, [&](const TrialRow* row) {
    out.begin_array();
    for (const Cell& cell : row->cells) append_cell(out, cell);
    out.end_array();
  });
  out.end_object();
  return out.take();
}

}  // namespace ratchet::dashboard

#include "simulate/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fmt/format.h>

#include <ratchet/experiment.hpp>

#include "experiment/document/scalars.hpp"
#include "experiment/document/wording.hpp"

namespace ratchet::simulate {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::size_t kLongestLine = 64 << 20;

void trim(std::string& cell) {
  cell.erase(cell.find_last_not_of(" \t") + 1);
  cell.erase(0, cell.find_first_not_of(" \t"));
}

/// Has libcsv split one row, which spans several lines if a quoted cell does.
class RowParser {
 public:
  explicit RowParser(char separator) {
    ::csv_init(&parser_, 0);
    ::csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { ::csv_free(&parser_); }

  /// Returns false if a cell goes on after its closing quote. A quote inside a plain cell is only text.
  bool take_line(const std::string& line) {
    return std::ranges::all_of(line + '\n', [this](const char byte) {
      ::csv_set_opts(&parser_, parser_.quoted != 0 ? CSV_STRICT : 0);
      return ::csv_parse(&parser_, &byte, 1, on_cell, on_end, this) == 1;
    });
  }

  bool is_whole() const { return is_whole_; }
  std::vector<std::string> take_cells() { return std::move(cells_); }

 private:
  static void on_cell(void* bytes, std::size_t size, void* self) {
    static_cast<RowParser*>(self)->cells_.emplace_back(
        std::string_view(static_cast<const char*>(bytes), size));
  }
  static void on_end(int /*terminator*/, void* self) { static_cast<RowParser*>(self)->is_whole_ = true; }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool is_whole_ = false;
};

}  // namespace

CsvReader::CsvReader(const std::filesystem::path& path) : path_(path), file_(path, std::ios::binary) {
  if (!file_)
    throw InputError(document::one_line(path.string()) + ": cannot read it: " + std::strerror(errno));
}

void CsvReader::refuse(const std::string& problem) const {
  throw InputError(document::one_line(fmt::format("{}:{}: {}", path_.string(), row_line_, problem)));
}

bool CsvReader::read_line(std::string& line) {
  line.clear();
  if (file_.peek() == EOF) return false;
  for (int c = file_.get(); c != EOF && c != '\n'; c = file_.get()) {
    if (c == '\r') {
      if (file_.peek() == '\n') file_.get();
      break;
    }
    line += static_cast<char>(c);
    if (line.size() > kLongestLine) refuse("this line is longer than 64 MiB, which is the limit");
  }
  if (++lines_ == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  if (line.find('\0') != std::string::npos || !document::is_utf8(line))
    refuse("this is not UTF-8 text; save the table as CSV in UTF-8");
  return true;
}

std::vector<std::string> CsvReader::split(std::string line, char separator) {
  RowParser row(separator);
  while (row.take_line(line)) {
    if (row.is_whole()) return row.take_cells();
    if (!read_line(line)) refuse("a quote opens here and is never closed");
  }
  refuse(lines_ == row_line_
             ? "a cell goes on after its closing quote; put all of it in quotes, and double those inside"
             : "a quote opens here and is never closed");
}

std::optional<std::vector<std::string>> CsvReader::next() {
  for (std::string line; (row_line_ = lines_ + 1, read_line(line));) {
    if (line.find_first_not_of(" \t,;") == std::string::npos) continue;
    const auto uses = [&](char candidate) { return std::ranges::count(line, candidate); };
    if (!separator_)
      separator_ = std::max({',', ';', '\t'}, [&](char one, char other) { return uses(one) < uses(other); });
    std::vector<std::string> cells = split(line, *separator_);
    std::ranges::for_each(cells, trim);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) return cells;
  }
  return std::nullopt;
}

}  // namespace ratchet::simulate

#include "simulate/csv.hpp"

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

std::vector<std::string> CsvReader::split(std::string line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  while (true) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      std::string& cell = cells.back();
      if (line[i] == '"' && quoted && line[i + 1] == '"') {
        cell += line[++i];
      } else if (line[i] == '"' && (quoted || cell.find_first_not_of(' ') == std::string::npos)) {
        quoted = !quoted;
      } else if (line[i] == separator_ && !quoted) {
        cells.emplace_back();
      } else {
        cell += line[i];
      }
    }
    if (!quoted) return cells;
    if (!read_line(line)) refuse("a quote opens here and is never closed");
    cells.back() += '\n';
  }
}

std::optional<std::vector<std::string>> CsvReader::next() {
  for (std::string line; (row_line_ = lines_ + 1, read_line(line));) {
    if (line.find_first_not_of(" \t,;") == std::string::npos) continue;
    const auto uses = [&](char candidate) { return std::ranges::count(line, candidate); };
    if (!separator_)
      separator_ = std::max({',', ';', '\t'}, [&](char one, char other) { return uses(one) < uses(other); });
    std::vector<std::string> cells = split(line);
    std::ranges::for_each(cells, trim);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) return cells;
  }
  return std::nullopt;
}

}  // namespace ratchet::simulate

#include "report/table.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "report/utf8.hpp"

namespace ratchet::report {
namespace {

std::size_t width_of(const Character& character) {
  if (!character.code || *character.code < 0x80) return 1;
  // wcwidth follows the thread's locale, and the process's own is not ours to set.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t usual = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(*character.code));
  ::uselocale(usual);
  return width < 0 ? 2 : width;
}

}  // namespace

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += width_of(take_character(text));
  return width;
}

std::string fit(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const std::string_view dots = std::string_view("...").substr(0, width);
  std::string start;
  for (std::size_t used = dots.size();;) {
    const Character character = take_character(text);
    used += width_of(character);
    if (used > width) return start.append(dots);
    start += character.bytes;
  }
}

std::vector<std::string> tabulate(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i]));
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line.append("  ").append(alignment[i] == '<' ? row[i] + padding : padding + row[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

}  // namespace ratchet::report

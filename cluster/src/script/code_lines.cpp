#include "script/code_lines.hpp"

#include <algorithm>

#include <boost/regex.hpp>

namespace ratchet::script {

bool has(const Lines& lines, const std::string& pattern) {
  const boost::regex compiled(pattern);
  return std::ranges::any_of(lines,
                             [&](const std::string& line) { return boost::regex_search(line, compiled); });
}

std::size_t indent_of(const std::string& line) { return line.find_first_not_of(" \t"); }

}  // namespace ratchet::script

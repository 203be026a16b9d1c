#include "script/iteration_use.hpp"

#include <algorithm>
#include <utility>

#include <boost/algorithm/string/join.hpp>
#include <boost/regex.hpp>

#include "script/code_lines.hpp"

namespace ratchet::script {
namespace {

constexpr const char* kMention = R"(RATCHET_(?:ITERATION|\b)|\biteration\(\))";

struct Assignment {
  std::string name;
  std::string value;
};

std::vector<Assignment> assignments_in(const Lines& lines) {
  static const boost::regex assignment(
      R"((?:^|[;:]|\b(?:then|else)\b)\s*(?:\w+ )??([\w.,\s]+?)\s*(?:: int )?(?:=|<-)([^=][^;]*))");
  static const boost::regex part(R"((?=\S)(?:[^,()]++|(\((?:[^()]++|(?1))*\)))++)");
  std::vector<Assignment> assignments;
  for (const std::string& line : lines) {
    for (boost::sregex_iterator found(line.begin(), line.end(), assignment), end; found != end; ++found) {
      boost::sregex_iterator value((*found)[2].first, (*found)[2].second, part);
      for (boost::sregex_iterator name((*found)[1].first, (*found)[1].second, part); name != end; ++name)
        assignments.push_back({name->str(), value != end ? (value++)->str() : ""});
    }
  }
  return assignments;
}

/// A pattern for the iteration, and for each variable that is only ever worked out from it, by arithmetic.
std::string pattern_of_copies(const Lines& lines) {
  static const boost::regex not_arithmetic(
      R"(\bif\b|\b(?!(?:int|integer|Int|get|getenv|iteration|max|min|parse)\()\w+\()");
  const std::vector<Assignment> assignments = assignments_in(lines);
  std::string pattern = kMention;
  for (std::size_t length = 0; std::exchange(length, pattern.size()) < pattern.size();) {
    const boost::regex known(pattern);
    for (const Assignment& first : assignments) {
      if (!boost::regex_search(first.value, known) || boost::regex_match(first.name, known)) continue;
      const std::string with_it = pattern + R"(|\b\Q)" + first.name + R"(\E\b)";
      const auto keeps_count = [&, copies = boost::regex(with_it)](const Assignment& other) {
        return other.name != first.name || (boost::regex_search(other.value, copies) &&
                                            !boost::regex_search(other.value, not_arithmetic));
      };
      if (std::ranges::all_of(assignments, keeps_count)) pattern = with_it;
    }
  }
  return pattern;
}

}  // namespace

CodeTraits::Iteration iteration_use_of(const Lines& lines) {
  using enum CodeTraits::Iteration;
  static const boost::regex shows(
      std::string(R"((?:\b(?:print|echo|printf|log\w*\.\w+)\b[^;]*|\bf["'][^"']*\{[\w.]*)(?:)") + kMention +
      ')');
  if (!has(lines, kMention)) return ignored;
  Lines code;
  for (const std::string& line : lines) code.push_back(boost::regex_replace(line, shows, ""));
  if (!has(code, kMention)) return shown;
  const std::string copy = "(?:" + pattern_of_copies(code) + ')';
  const std::string argument =
      R"((?!.*\bif\b.*\belse\b)(?:[^()]|\((?:[^()]|\([^()]*\))*\))*?(?:\([^()]*?){0,2})";
  const bool bounds_loop =
      has(code, R"((?:\b(?:t?range|count)\(|\b(?:initial|start)_epoch\s*=))" + argument + copy) ||
      has(code, R"((?:\b(?:seq|while|until)\b|\bfor \(+)[^:;]*)" + copy) ||
      has(code, R"(\bfor\b.*\[[\w.]*)" + copy + R"(\s*:\])");
  const bool skips_rounds =
      has({boost::algorithm::join(code, ";")},
          R"((?:<|-l[te])[=\s"$]*[\w.]*)" + copy + R"([\s\]":;&]*(?:then[\s;]*)?continue\b)");
  const bool has_own_count = has(code, R"(\b(?:for|until)\b|\bwhile\s+(?![Tt]rue\b|:|1\b))");
  return bounds_loop || skips_rounds || !has_own_count ? counted_from : used;
}

}  // namespace ratchet::script

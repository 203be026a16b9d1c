#include "script/iteration_use.hpp"

#include <algorithm>

#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

using Lines = std::vector<std::string>;

constexpr const char* kMention = R"(RATCHET_(?:ITERATION|\b)|\biteration\(\))";

bool has(const Lines& lines, const std::string& pattern) {
  const boost::regex compiled(pattern);
  return std::ranges::any_of(lines,
                             [&](const std::string& line) { return boost::regex_search(line, compiled); });
}

/// A pattern for the iteration, and for each variable that is worked out from it by arithmetic alone.
std::string pattern_of_copies(const Lines& lines) {
  constexpr int kLongestChain = 4;
  static const boost::regex assignment(
      R"((?:^|;|\bthen\b)\s*(?:\w+ )??([\w.,\s]+?)\s*(?:: int )?(?:=|<-)([^=][^;]*))");
  static const boost::regex call(R"(\b(?!(?:int|integer|Int|get|getenv|iteration|max|min|parse)\()\w+\()");
  static const boost::regex comma(R"(\s*,\s*)");
  std::string pattern = kMention;
  const boost::sregex_token_iterator end;
  for (int link = 0; link < kLongestChain; ++link) {
    const boost::regex known(pattern);
    for (const std::string& line : lines) {
      if (!boost::regex_search(line, known)) continue;
      for (boost::sregex_iterator found(line.begin(), line.end(), assignment);
           found != boost::sregex_iterator(); ++found) {
        const std::string names = found->str(1);
        const std::string values = found->str(2);
        const bool is_list = names.find(',') != std::string::npos;
        if (!boost::regex_search(values, known) || (!is_list && boost::regex_search(values, call))) continue;
        for (boost::sregex_token_iterator name(names.begin(), names.end(), comma, -1); name != end; ++name) {
          if (!boost::regex_match(name->str(), known)) pattern += R"(|\b\Q)" + name->str() + R"(\E\b)";
        }
      }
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
  const std::string loop_bound =
      R"((?:\b(?:t?range|count)\(|\b(?:seq|while|until)\b|\bfor \(+|\b(?:initial|start)_epoch\s*=))";
  if (has(code, loop_bound + "[^:;]*(?:" + pattern_of_copies(code) + ')')) return counted_from;
  return has(code, R"(\bfor\b)") ? used : sole_count;
}

}  // namespace ratchet::script

#include "script/final_weights.hpp"

#include <algorithm>
#include <cstddef>

#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

using Lines = std::vector<std::string>;

std::size_t indent_of(const std::string& line) { return line.find_first_not_of(" \t"); }

bool has(const std::string& text, const boost::regex& pattern) { return boost::regex_search(text, pattern); }

/// Whether this line begins a function or a class that no other line names.
bool is_unused(const Lines& lines, const std::string& line) {
  static const boost::regex definition(R"(^\s*(?:def|class)\s+(?!__)(\w+))");
  boost::smatch found;
  if (!boost::regex_search(line, found, definition)) return false;
  const boost::regex name("\\b" + found.str(1) + "\\b");
  return std::ranges::count_if(lines, [&](const std::string& other) { return has(other, name); }) == 1;
}

/// Whether the line is in unused code, or under an `if` that asks for more than whether there is a best.
bool is_optional(const Lines& lines, std::size_t index) {
  static const boost::regex condition(
      R"(^\s*(?:(?:el)?if\b(?!.*__name__|\s+\w*best\w*(?: is not None)?:)|else\b))");
  for (std::size_t indent = std::string::npos, at = index + 1; at-- > 0 && indent > 0;) {
    if (indent_of(lines[at]) >= indent) continue;
    indent = indent_of(lines[at]);
    if (has(lines[at], condition) || is_unused(lines, lines[at])) return true;
  }
  return false;
}

bool orders_best(const Lines& lines, std::size_t index) {
  static const boost::regex order(
      R"((?:restore_best_weights|load_best_model_at_end)\s*=\s*True\s*[,)])"
      R"(|(?:load_state_dict|set_weights)\(\s*best|(?:save|dump)\(\s*best_(?:model|state|weights)\b|\bbest_model\.save)");
  return has(lines[index], order) && !is_optional(lines, index);
}

/// A library's option for early stopping, a choice from a list, or a best thing that is no plain number.
bool hints_at_best(const std::string& line) {
  static const boost::regex hint(
      R"(early_stopping\w*\s*[=(]|eval_set|SaveModelCallback|(?:deepcopy|clone).*state_dict)"
      R"(|EarlyStopping\(.*\*\*|\binstantiate\()"
      R"(|\b(?:min|max|sorted)\(.*\bkey\s*=|argmin|\.index\((?:min|max))"
      R"(|\b(?!best\b|\w*(?:loss|acc|accuracy|score|val|value|metric|epoch|step|error|auc|f1|mse|mae)\b)\w*best\w*(?!\w|\s*=\s*False))",
      boost::regex::icase);
  return has(line, hint);
}

/// A branch such as `if loss < lowest:` that assigns to `lowest` runs at each new best result. Whatever else
/// it does may keep that result's weights, unless it prints, or sets a counter or the number of the epoch.
bool keeps_more_than_score(const Lines& lines, std::size_t index) {
  static const boost::regex branch(
      R"(\b(?:el)?if\b([^:{]*(?:[<>]|-[lg][te]\b|best|improve)[^:{]*?)(?:[:{]|then\b|$)(.*))");
  static const boost::regex assignment(R"(\s*([\w.,\s]+?)\s*(?:=|<-)([^=].*))");
  static const boost::regex harmless(
      R"(\s*(?:(?:print|echo|log)\w*\b.*|break|continue|pass|fi|\}|[\w.]+\s*\+=\s*1)?\s*)");
  static const boost::regex count(R"(\s*(?:\d+|[Tt]rue|[Ff]alse|\$?epoch(?: \+ 1)?)\s*)");
  static const boost::regex brackets(R"(\((?:[^()]++|(?R))*\))");
  static const boost::regex semicolon(";");
  static const boost::regex comma(R"(\s*,\s*)");
  boost::smatch found;
  if (!boost::regex_search(lines[index], found, branch)) return false;
  const std::string condition = found.str(1);
  std::string body = found.str(2);
  for (std::size_t at = index + 1; at < lines.size() && indent_of(lines[at]) > indent_of(lines[index]); ++at)
    body += ';' + lines[at];
  body = boost::regex_replace(body, brackets, R"(\(\))");

  bool tracks_best =
      condition.find("best") != std::string::npos || condition.find("improve") != std::string::npos;
  bool does_more = false;
  const boost::sregex_token_iterator end;
  for (boost::sregex_token_iterator statement(body.begin(), body.end(), semicolon, -1); statement != end;
       ++statement) {
    if (boost::regex_match(statement->first, statement->second, harmless)) continue;
    if (!boost::regex_match(statement->first, statement->second, found, assignment)) {
      does_more = true;
      continue;
    }
    boost::sregex_token_iterator value(found[2].first, found[2].second, comma, -1);
    for (boost::sregex_token_iterator name(found[1].first, found[1].second, comma, -1); name != end; ++name) {
      const bool is_count = value != end && boost::regex_match((value++)->str(), count);
      const bool is_compared = has(condition, boost::regex(R"(\b\Q)" + name->str() + R"(\E\b)"));
      tracks_best = tracks_best || (is_compared && !is_count);
      does_more = does_more || (!is_compared && !is_count);
    }
  }
  return tracks_best && does_more;
}

}  // namespace

CodeTraits::FinalWeights final_weights_of(const Lines& lines) {
  using enum CodeTraits::FinalWeights;
  static const boost::regex text(R"("[^"]*"|'[^']*')");
  Lines code;
  for (const std::string& line : lines) code.push_back(boost::regex_replace(line, text, "\"\""));
  static const boost::regex trains(R"(\.(?:fit|backward|step)\()");
  static const boost::regex loads(
      R"(load_(?:state_dict|weights|model|from_checkpoint)|set_weights|\brestore\w*\(|\.(?:test|validate)\()");
  static const boost::regex option(R"(["']early_stopping\w*["'])");
  bool has_trained = false;
  bool has_hint = false;
  for (std::size_t index = 0; index < code.size(); ++index) {
    if (orders_best(code, index)) return best;
    has_hint = has_hint || hints_at_best(code[index]) || keeps_more_than_score(code, index) ||
               has(lines[index], option) || (has_trained && has(code[index], loads));
    has_trained = has_trained || has(code[index], trains);
  }
  return has_hint ? unknown : last;
}

}  // namespace ratchet::script

#include "script/final_weights.hpp"

#include <algorithm>
#include <cstddef>

#include <boost/regex.hpp>

#include "script/code_lines.hpp"

namespace ratchet::script {
namespace {

/// A library's option for early stopping, a choice from a list, or a best thing that is no plain number.
bool hints_at_best(const std::string& line) {
  static const boost::regex hint(
      R"(early_stopping\w*\s*[=(]|eval_set|SaveModelCallback|(?:deepcopy|clone).*state_dict)"
      R"(|EarlyStopping\(.*\*\*|\binstantiate\()"
      R"(|\b(?:min|max|sorted)\(.*\bkey\s*=|argmin|\|\s*sort\b|(?:range\(|epochs\s*=|\[)\s*best_(?:epoch|step))"
      R"(|\b(?!best\b|\w*(?:loss|acc|accuracy|score|val|value|metric|epoch|step|error|auc|f1|mse|mae)\b)\w*best\w*(?!\w|\s*=\s*False))",
      boost::regex::icase);
  return boost::regex_search(line, hint);
}

/// Whether it picks from a list or a dict that it has filled itself.
bool picks_from_record(const Lines& lines, const std::string& line) {
  static const boost::regex pick(R"(\b(?:min|max|sorted|arg\w+)\(([\w.]+)\)|([\w.]+)\.sort\()");
  return std::any_of(boost::sregex_iterator(line.begin(), line.end(), pick), {}, [&](const auto& found) {
    return has(lines, R"(\b\Q)" + found.str(1) + found.str(2) + R"(\E(?:\.append\(|\[.*\]\s*=[^=]|\s*\+=))");
  });
}

/// Weights that are loaded on the way to the last loop of epochs are only a start.
bool loads_after_training(const Lines& lines, std::size_t index) {
  static const boost::regex loads(
      R"(load_(?:state_dict|weights|model|from_checkpoint)|set_weights|\brestore\w*\(|\.(?:test|validate)\()");
  static const boost::regex trains(R"(\.fit\(|\bfor\b.*epoch)");
  static const boost::regex definition(R"(^\s*def\b)");
  if (!boost::regex_search(lines[index], loads)) return false;
  for (std::size_t at = index + 1; at < lines.size() && !boost::regex_search(lines[at], definition); ++at) {
    if (boost::regex_search(lines[at], trains) && indent_of(lines[at]) <= indent_of(lines[index]))
      return false;
  }
  return true;
}

/// After `if loss > previous: break`, a line that sets `previous` and more may accept only better weights.
bool rejects_worse(const Lines& lines, std::size_t index) {
  static const boost::regex branch(R"(\bif\s+[\w.]+\s*[<>]=?\s*([a-z][\w.]*)[^:]*:(.*))");
  static const boost::regex leaves(R"(\b(?:break|continue)\b)");
  boost::smatch found;
  if (!boost::regex_search(lines[index], found, branch)) return false;
  std::string body = found.str(2);
  std::size_t at = index + 1;
  for (; at < lines.size() && indent_of(lines[at]) > indent_of(lines[index]); ++at) body += lines[at] + ';';
  Lines rest;
  for (; at < lines.size() && indent_of(lines[at]) >= indent_of(lines[index]); ++at)
    rest.push_back(lines[at]);
  return boost::regex_search(body, leaves) &&
         has(rest, R"(^[\w.,\s]*\b\Q)" + found.str(1) + R"(\E\b[\w.,\s]*=[^=])") &&
         (rest.size() > 1 || has(rest, "^[^=]*,"));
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
      const bool is_compared =
          boost::regex_search(condition, boost::regex(R"(\b\Q)" + name->str() + R"(\E\b)"));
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
  static const boost::regex printed(R"(\b(?:print|log\w*\.\w+)(\((?:[^()]++|(?1))*\)))");
  static const boost::regex tuple(R"(^(\s*)\(?(\w[\w.]*,[\w.,\s]+)\)? = \((.*)\)$)");
  Lines code;
  for (const std::string& line : lines) {
    const std::string bare = boost::regex_replace(line, text, "\"\"");
    code.push_back(boost::regex_replace(boost::regex_replace(bare, printed, "print"), tuple, "$1$2 = $3"));
  }
  if (has(code,
          R"((?:restore_best_weights|load_best_model_at_end)\s*=(?!\s*False))"
          R"(|(?:load_state_dict|set_weights)\(\s*best|(?:save|dump)\(\s*best_(?:model|state|weights)\b)"
          R"(|\bbest_model\.save)"))
    return chosen;
  for (std::size_t index = 0; index < code.size(); ++index) {
    if (hints_at_best(code[index]) || keeps_more_than_score(code, index) || rejects_worse(code, index) ||
        picks_from_record(code, code[index]) || loads_after_training(code, index))
      return unknown;
  }
  return has(lines, R"(["']early_stopping\w*["'])") ? unknown : last;
}

}  // namespace ratchet::script

#include "script/saving_code.hpp"

#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <boost/regex.hpp>

namespace ratchet::script {
namespace {

/// What follows the colon or the `do` of this line, and the lines under it, cut at each semicolon.
Lines block_at(const Lines& lines, std::size_t index) {
  static const boost::regex head(R"(^.*?(?:\bdo\b|:(?![^()\[\]]*[)\]])))");
  std::string text = boost::regex_replace(lines[index], head, "", boost::format_first_only);
  for (std::size_t at = index + 1; at < lines.size() && indent_of(lines[at]) > indent_of(lines[index]); ++at)
    text += ';' + lines[at];
  Lines statements;
  return boost::split(statements, text, boost::is_any_of(";"));
}

bool saves(const std::string& statement) {
  static const boost::regex save(R"((?:save|dump|(?<!stdout\.)(?<!stderr\.)(?<!tqdm\.)write)\w*\()"
                                 R"(|\b(?:echo|printf|cat|head)\b.*[^>\d]>(?![>&]|\s*/dev/))");
  return boost::regex_search(statement, save);
}

bool gives_result(const std::string& statement) {
  static const boost::regex result(R"(\b(?:print|report|echo|printf|log\w*\.\w+|stdout\.write)\b)");
  return boost::regex_search(statement, result);
}

/// A call or a command that is not known to be harmless may, and so may a new value for an old variable.
bool may_train(const Lines& loop, Lines::const_iterator statement) {
  static const boost::regex strange(
      R"((?:train|fit|step)\w*\(|\b(?!(?:\w*(?:save|dump|write|eval|valid)\w*|test|score|print|report|info|flush|close|open|replace|rename)"
      R"(|sleep|abs|min|max|sum|len|round|float|int|str|repr|format|dict|join|item|exp|log|sqrt)\()\w+\()"
      R"(|^\s*(?!(?:sleep|echo|printf|ratchet|mv|cp|ln|rm|mkdir|touch|cat|head|date|sync|if|then|with)\b)[\w./]++(?:\s+[\w"$./-](?!=)|\s*[-+*/]=))");
  static const boost::regex assignment(R"(^\s*(\w+)[\w.\[\]:'"]*\s*=([^=].*))");
  if (boost::regex_search(*statement, strange)) return true;
  boost::smatch found;
  if (!boost::regex_search(*statement, found, assignment)) return false;
  Lines earlier(loop.begin(), statement);
  earlier.push_back(found.str(2));
  return has(earlier, R"(\b)" + found.str(1) + R"(\b)");
}

std::optional<bool> reports_its_save(const Lines& loop) {
  static const boost::regex of_epoch_before(R"(-\s*1\b)");
  const auto save = std::ranges::find_if(loop, saves);
  const auto end = std::find_if(loop.rbegin(), loop.rend(), gives_result).base();
  if (save == loop.end() || end == loop.begin() || end == save + 1) return std::nullopt;
  if (end <= save || boost::regex_search(*save, of_epoch_before)) return false;
  for (auto statement = save + 1; statement != end; ++statement) {
    if (may_train(loop, statement)) return false;
  }
  return true;
}

bool starts_loop(const std::string& line) {
  static const boost::regex loop(R"((?:^|[;'"])\s*(?:for|while|until)\b)");
  return boost::regex_search(line, loop);
}

bool is_in_loop(const Lines& lines, std::size_t index) {
  for (std::size_t indent = indent_of(lines[index]) + 1, at = index + 1; at-- > 0;) {
    if (indent_of(lines[at]) >= indent) continue;
    if (starts_loop(lines[at])) return true;
    indent = indent_of(lines[at]);
  }
  return false;
}

bool is_saving_function(const Lines& lines, const std::string& name) {
  const boost::regex definition(R"(^\s*def )" + name + R"(\()");
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (boost::regex_search(lines[index], definition) &&
        has(block_at(lines, index), R"((?:save\w*|dump|write_bytes|write_text|os\.replace)\(|["']wb["'])"))
      return true;
  }
  return false;
}

}  // namespace

std::optional<bool> reports_what_it_saved(const Lines& lines) {
  std::optional<bool> shown;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::optional<bool> verdict =
        starts_loop(lines[index]) ? reports_its_save(block_at(lines, index)) : std::nullopt;
    if (verdict == false) return false;
    if (verdict) shown = true;
  }
  return shown;
}

bool may_evaluate_first(const Lines& lines) {
  static const boost::regex evaluates(R"((?<!def )\b(?:eval\w*|validat\w*|test)\((?!\)))"
                                      R"(|\b(?:print|report|log\w*\.\w+)\(.*(?:loss|acc|score|error))");
  static const boost::regex definition(R"(^\s*(?:def|class)\b)");
  static const boost::regex fits(R"(\.(?:fit|train)\((?!\))|\btrainer\.train\()");
  bool has_evaluated = false;
  std::size_t function_indent = std::string::npos;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string& line = lines[index];
    if (function_indent != std::string::npos && indent_of(line) <= function_indent) {
      function_indent = std::string::npos;
      has_evaluated = false;
    }
    if (boost::regex_search(line, definition)) {
      function_indent = indent_of(line);
    } else if (has_evaluated && (starts_loop(line) || boost::regex_search(line, fits))) {
      return true;
    } else if (boost::regex_search(line, evaluates) && !is_in_loop(lines, index)) {
      has_evaluated = true;
    }
  }
  return false;
}

bool saves_in_background(const Lines& lines) {
  static const boost::regex task(
      R"((?:\b(?:Thread|Process)\(.*\btarget\s*=|\b(?:submit|apply_async|to_thread)\()"
      R"(|\b(?:Timer|run_in_executor)\([^,]*,)\s*(?:lambda[^:]*:\s*)?(?:\w+\.)*(\w+))");
  static const boost::regex saving_name("save|dump|^_?(?:write_|do_)?(?:checkpoint|ckpt)",
                                        boost::regex::icase);
  return has(lines, R"(async_save|save_async|AsyncCheckpoint|\borbax\b)") ||
         std::ranges::any_of(lines, [&](const std::string& line) {
           boost::smatch found;
           return boost::regex_search(line, found, task) && !line.ends_with(").result()") &&
                  (boost::regex_search(found.str(1), saving_name) || is_saving_function(lines, found.str(1)));
         });
}

}  // namespace ratchet::script

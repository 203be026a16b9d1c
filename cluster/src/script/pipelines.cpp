#include "script/pipelines.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "script/quoting.hpp"

namespace ratchet::script {
namespace {

constexpr std::string_view kDefinition =
    "ratchet_piped() { ratchet_status=$?; return $((ratchet_status == 141 ? 0 : ratchet_status)); }; ";
constexpr std::string_view kForgiveness = " || ratchet_piped ";

bool is_pipe_at(std::string_view command, std::size_t at) {
  const char before = at > 0 ? command[at - 1] : ' ';
  return command[at] == '|' && before != '|' && before != '>' && !command.substr(at + 1).starts_with('|');
}

std::string_view trimmed(std::string_view stage) {
  return stage.substr(std::min(stage.find_first_not_of(" \t\n&\\"), stage.size()));
}

std::string_view first_word(std::string_view stage) {
  return trimmed(stage).substr(0, trimmed(stage).find_first_of(" \t\n"));
}

bool is_test(std::string_view stage) {
  const std::string_view word = first_word(stage);
  const std::string_view rest = trimmed(stage).substr(word.size());
  if (word == "then" || word == "else" || word == "do" || word == "{") return is_test(rest);
  constexpr auto kTests =
      std::to_array<std::string_view>({"[", "[[", "!", "test", "grep", "command", "which", "type", "hash",
                                       "ls", "cmp", "diff", "pgrep", "nvidia-smi"});
  const bool is_flag = word.find('$') < 2 && trimmed(rest).empty();
  return is_flag || word.starts_with("((") || std::ranges::count(kTests, word) > 0;
}

/// `stage` is the text after a pipeline's last `|`, or after a list's last `&&`.
bool is_simple_command(std::string_view stage) {
  const std::string_view word = first_word(stage);
  constexpr auto kCompound =
      std::to_array<std::string_view>({"while", "until", "for", "if", "case", "{", "[["});
  return !word.empty() && !word.starts_with('(') && std::ranges::count(kCompound, word) == 0;
}

bool is_in_background_at(std::string_view command, std::size_t at) {
  return command[at] == '&' && at > 0 &&
         command.substr(at - 1, 1).find_first_of("<>|") == std::string_view::npos &&
         !command.substr(at).starts_with("&>");
}

bool ends_pipeline(std::string_view command, std::size_t at, char closer) {
  const std::string_view rest = command.substr(at);
  return rest.starts_with("&&") || rest.starts_with("||") || rest.front() == ';' || rest.front() == '\n' ||
         rest.starts_with(" #") || (closer != '\0' && rest.front() == closer);
}

}  // namespace

bool has_pipe(std::string_view command) {
  Quoting quoting;
  for (std::size_t at = 0; at < command.size(); quoting.take(command[at++])) {
    if ((quoting.is_bare() || quoting.has_here_document()) && is_pipe_at(command, at)) return true;
  }
  return false;
}

// `a | b || ratchet_piped` keeps every other status, and binds as the pipeline does in a list or a condition.
// Wherever it is not plain that a pipeline ends, nothing is added.
std::string forgiving_sigpipe(std::string_view command) {
  constexpr std::size_t kNone = std::string_view::npos;
  std::string text(kDefinition);
  std::vector<std::size_t> stages;  // at each depth: where the open pipeline's last stage begins
  std::size_t expression_ends = 0;
  Quoting quoting;
  const auto end_pipeline = [&](std::size_t at) {
    const std::string_view stage = command.substr(stages.back(), at - stages.back());
    if (stage.find_first_not_of(" \t\n\\") == kNone) return;  // It goes on in the next line.
    if (is_simple_command(stage)) text += kForgiveness;
    stages.back() = kNone;
  };
  for (std::size_t at = 0; at < command.size(); text += command[at], quoting.take(command[at++])) {
    stages.resize(quoting.depth() + 1, kNone);
    if (!quoting.is_bare() || quoting.has_here_document() || at < expression_ends) continue;
    const std::string_view rest = command.substr(at);
    if (rest.starts_with("((")) expression_ends = command.find("))", at);
    if (rest.starts_with("[[ ")) expression_ends = command.find("]]", at);
    if (rest.starts_with("${")) expression_ends = command.find('}', at);
    if (is_pipe_at(command, at)) {
      stages.back() = at + 1;
    } else if (stages.back() != kNone && ends_pipeline(command, at, quoting.closer())) {
      // In a subshell, `a|b)` is more likely a pattern of `case` than the subshell's end.
      const bool is_pattern = rest.front() == ')' && command.find("case ") != kNone;
      is_pattern ? void(stages.back() = kNone) : end_pipeline(at);
    } else if (rest.front() == ')' || is_in_background_at(command, at)) {
      stages.back() = kNone;
    }
  }
  stages.resize(quoting.depth() + 1, kNone);
  if (quoting.is_bare() && !quoting.has_here_document() && stages.back() != kNone)
    end_pipeline(command.size());
  return text;
}

// `a && b || (exit $?)` has the list's status, and `-e` applies to it unless it is part of a condition.
std::string failing_in_lists(std::string_view command) {
  std::string text;
  std::size_t stage_begins = 0;
  std::size_t expression_ends = 0;
  bool is_list = false;
  bool is_exempt = false;
  Quoting quoting;
  for (std::size_t at = 0; at < command.size(); text += command[at], quoting.take(command[at++])) {
    if (quoting.closer() == '\n') stage_begins = at + 1;
    if (!quoting.is_bare() || quoting.depth() > 0 || quoting.has_here_document() ||
        at < std::max(expression_ends, stage_begins))
      continue;
    const std::string_view rest = command.substr(at);
    const std::string_view stage = command.substr(stage_begins, at - stage_begins);
    if (rest.starts_with("[[ ")) expression_ends = command.find("]]", at);
    if (rest.starts_with("${")) expression_ends = command.find('}', at);
    if (rest.starts_with("&&")) {
      is_list = true;
      is_exempt = is_exempt || is_test(stage);
      stage_begins = at + 2;
    } else if (rest.starts_with("||") || is_in_background_at(command, at)) {
      is_exempt = true;
    } else if (is_pipe_at(command, at)) {
      stage_begins = at + 1;
    } else if (ends_pipeline(command, at, '\0') && !trimmed(stage).empty()) {
      if (is_list && !is_exempt && is_simple_command(stage)) text += " || (exit $?)";
      is_list = is_exempt = false;
      stage_begins = at + 1;
    }
  }
  return text;
}

std::string unbuffering_filters() {
  std::string text;
  for (const std::string filter : {"grep", "egrep", "sed", "awk", "cut", "tr", "uniq"})
    text += filter + "() { stdbuf -oL " + filter + " \"$@\"; }; ";
  return text;
}

}  // namespace ratchet::script

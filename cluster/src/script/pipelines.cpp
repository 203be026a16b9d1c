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

/// `stage` is the text after a pipeline's last `|`.
bool is_simple_command(std::string_view stage) {
  stage.remove_prefix(std::min(stage.find_first_not_of(" \t\n&\\"), stage.size()));
  const std::string_view word = stage.substr(0, stage.find_first_of(" \t\n"));
  constexpr auto kCompound =
      std::to_array<std::string_view>({"while", "until", "for", "if", "case", "{", "[["});
  return !word.empty() && !word.starts_with('(') && std::ranges::count(kCompound, word) == 0;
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
    } else if (rest.front() == ')' ||
               (rest.front() == '&' && at > 0 && command.substr(at - 1, 1).find_first_of("<>|") == kNone &&
                !rest.starts_with("&>"))) {
      stages.back() = kNone;
    }
  }
  stages.resize(quoting.depth() + 1, kNone);
  if (quoting.is_bare() && !quoting.has_here_document() && stages.back() != kNone)
    end_pipeline(command.size());
  return text;
}

}  // namespace ratchet::script

// The `command` of a Weights & Biases sweep: a list of words that no shell reads, with macros among them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "experiment/foreign/shell_text.hpp"
#include "experiment/foreign/wandb_parts.hpp"

namespace ratchet::experiment::wandb {
namespace {

constexpr std::string_view kConfigFile = R"("$RATCHET_WORK_DIR/config.json")";

/// `${envvar:NAME}` may stand anywhere in a word.
std::string with_variables(std::string_view word, Remarks& remarks) {
  constexpr std::string_view kOpening = "${envvar:";
  constexpr std::string_view kInName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  const std::size_t open = word.find(kOpening);
  const std::size_t name = open + kOpening.size();
  const std::size_t close = open == std::string_view::npos ? open : word.find_first_not_of(kInName, name);
  if (close == std::string_view::npos || word[close] != '}' || close == name) {
    if (word.find("${") != std::string_view::npos)
      remarks.push_back(fmt::format("`{}` in the command is no macro that is known, so it stays text", word));
    return as_shell_text(word);
  }
  return fmt::format(R"({}"${{{}}}"{})", open == 0 ? "" : as_shell_text(word.substr(0, open)),
                     word.substr(name, close - name),
                     close + 1 == word.size() ? "" : with_variables(word.substr(close + 1), remarks));
}

std::string shell_text_of(const std::string& word, const Field& sweep, const ConvertedSpace& space,
                          Remarks& remarks) {
  if (word == "${env}") return "env";
  if (word == "${interpreter}") return "python3";
  if (word == "${program}") {
    if (!sweep["program"])
      remarks.emplace_back("the sweep has no `program`, so put yours in place of train.py");
    return as_shell_text(sweep["program"].text().value_or("train.py"));
  }
  if (word == "${args}") return "{args:equals}";
  if (word == "${args_no_hyphens}") return "{args:hydra}";
  if (word == "${args_json}") return R"("$RATCHET_CONFIG")";
  if (word == "${args_json_file}") return std::string(kConfigFile);
  if (word == "${args_no_boolean_flags}") {
    if (space.has_lists_or_nulls)
      remarks.emplace_back("{args} passes a list as several words, and leaves out a parameter that is null");
    return "{args}";
  }
  if (word != "${args_no_equals}") return with_variables(word, remarks);
  remarks.emplace_back("${args_no_equals} becomes {args:equals}, which passes --name=value as one word");
  return "{args:equals}";
}

}  // namespace

std::string command_of(const Field& sweep, const ConvertedSpace& space, Remarks& remarks) {
  std::vector<std::string> words{"${interpreter}", "${program}", "${args}"};
  if (const Field command = sweep["command"]) {
    if (!command.is_list()) command.refuse("it must be a list of words, such as [python, train.py]");
    words.clear();
    for (const Field& item : command.items()) words.push_back(item.text().value_or(""));
  }
  // A shell finds the program by itself, so `env` stays only for its options and variables.
  if (words.size() > 1 && words[0] == "${env}" && !words[1].starts_with('-') &&
      words[1].find('=') == std::string::npos)
    words.erase(words.begin());
  std::string before;
  for (std::string& word : words) {
    word = shell_text_of(word, sweep, space, remarks);
    if (word == kConfigFile) before = fmt::format(R"(printf %s "$RATCHET_CONFIG" >{}; )", kConfigFile);
  }
  return fmt::format("{}{}", before, fmt::join(words, " "));
}

}  // namespace ratchet::experiment::wandb

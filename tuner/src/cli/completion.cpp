#include "cli/completion.hpp"

#include <sstream>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ratchet::cli {
namespace {

std::string replaced(const std::string& text, std::string_view letters, std::string_view prefix,
                     std::string_view suffix = {}) {
  std::string result;
  for (const char letter : text) {
    const bool special = letters.find(letter) != std::string_view::npos;
    result += special ? fmt::format("{}{}{}", prefix, letter, suffix) : std::string(1, letter);
  }
  return result;
}

/// In single quotes, as all three shells read them.
std::string literal(const std::string& text) { return "'" + replaced(text, "'", "'\\", "'") + "'"; }

std::string words(const std::vector<std::string>& list, std::string_view between = " ") {
  return fmt::format("{}", fmt::join(list, between));
}

std::string bash_offer(const Argument& argument) {
  return argument.is_path ? "compopt -o default" : "words=" + literal(words(argument.choices));
}

std::string bash_case(const std::string& pattern, const Usage& usage) {
  std::vector<std::string> flags;
  std::vector<std::string> commands;
  std::string values;
  std::string positional;
  for (const Argument& argument : usage.arguments) {
    flags.insert(flags.end(), argument.names.begin(), argument.names.end());
    if (argument.names.empty()) {
      if (positional.empty()) positional = bash_offer(argument);
    } else if (argument.takes_value) {
      values += fmt::format("        {}:*) {} ;;\n", words(argument.names, ":* | "), bash_offer(argument));
    }
  }
  for (const Usage& command : usage.commands) commands.push_back(command.name);
  if (positional.empty()) positional = "words=" + literal(words(commands.empty() ? flags : commands));
  return fmt::format(
      "    {})\n      case $3:$2 in\n{}        *:-*) words={} ;;\n        *) {} ;;\n      esac\n      ;;\n",
      pattern, values, literal(words(flags)), positional);
}

std::string bash_script(const Usage& program) {
  std::string cases = bash_case("1:*", program);
  for (const Usage& command : program.commands) cases += bash_case("*:" + command.name, command);
  return fmt::format(R"sh(_ratchet() {{
  local words=
  case $COMP_CWORD:${{COMP_WORDS[1]}} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -F _ratchet ratchet
)sh",
                     cases);
}

std::string zsh_arguments(const Usage& usage) {
  std::string text = "_arguments";
  for (const Argument& argument : usage.arguments) {
    const std::string help = replaced(argument.help, "[]:", "\\");
    const std::string action = argument.is_path           ? "_files"
                               : argument.choices.empty() ? " "
                                                          : "(" + words(argument.choices) + ")";
    if (argument.names.empty()) text += " \\\n      " + literal(":" + help + ":" + action);
    for (const std::string& name : argument.names) {
      text += " \\\n      " +
              literal("*" + name + "[" + help + "]" + (argument.takes_value ? ":value:" + action : ""));
    }
  }
  return text;
}

std::string zsh_script(const Usage& program) {
  std::string commands;
  std::string cases;
  for (const Usage& command : program.commands) {
    commands += "    " + literal(command.name + ":" + command.help) + "\n";
    cases += fmt::format("    {}) {} ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(R"sh(#compdef ratchet
_ratchet() {{
  local commands=(
{}  )
  if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then {}; else _describe command commands; fi
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _ratchet ]]; then _ratchet; else compdef _ratchet ratchet; fi
)sh",
                     commands, zsh_arguments(program), cases);
}

std::string fish_lines(const std::string& condition, const Usage& usage) {
  const std::string start = "complete -c ratchet -n " + literal(condition);
  std::string text;
  for (const Argument& argument : usage.arguments) {
    text += start;
    for (const std::string& name : argument.names)
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (argument.takes_value && !argument.names.empty()) text += argument.is_path ? " -r" : " -x";
    if (argument.is_path) text += " -F";
    if (!argument.choices.empty()) text += " -a " + literal(words(argument.choices));
    text += " -d " + literal(argument.help) + "\n";
  }
  for (const Usage& command : usage.commands) {
    text += fmt::format("{} -a {} -d {}\n", start, command.name, literal(command.help));
    text += fish_lines("__fish_seen_subcommand_from " + command.name, command);
  }
  return text;
}

}  // namespace

void read_type(const std::string& type, Argument& argument) {
  argument.is_path = type == "PATH";
  const std::size_t open = type.find('{');
  if (open == std::string::npos) return;
  std::istringstream list(type.substr(open + 1, type.find('}') - open - 1));
  for (std::string choice; std::getline(list, choice, ',');) argument.choices.push_back(choice);
}

std::string completion_script(const std::string& shell, const Usage& program) {
  if (shell == "bash") return bash_script(program);
  if (shell == "zsh") return zsh_script(program);
  return "complete -c ratchet -f\n" + fish_lines("__fish_use_subcommand", program);
}

}  // namespace ratchet::cli

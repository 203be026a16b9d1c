#include "script/command_line.hpp"

#include <algorithm>
#include <cctype>

#include "script/quoting.hpp"

namespace ratchet::script {
namespace {

/// The entry whose `{name}` starts at `at`.
const Words::value_type* placeholder_at(std::string_view text, std::size_t at, const Words& words) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
  const std::size_t close = text.find('}', at);
  if (close == std::string_view::npos) return nullptr;
  const auto found = words.find(text.substr(at + 1, close - at - 1));
  return found == words.end() ? nullptr : &*found;
}

bool is_plain(const std::string& word) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-/";
  // A word that starts with a hyphen is never an assignment, so it may have an equals sign.
  return !word.empty() && std::ranges::all_of(word, [&](char letter) {
    return kPlain.find(letter) != std::string_view::npos || (letter == '=' && word.starts_with('-'));
  });
}

/// A plain value is put in as it is, unless it `clings` to the text beside it.
std::string shell_text_of(const std::string& word, bool clings, char closer, os::Environment& environment) {
  if (is_plain(word) && !clings) return word;
  std::string variable;
  for (std::size_t number = environment.size(); variable.empty() || environment.contains(variable); ++number)
    variable = "RATCHET_WORD_" + std::to_string(number);
  environment[variable] = word;
  const std::string quotes = closer == '"' ? "" : "\"";
  const std::string outer = closer == '\'' ? "'" : "";
  return outer + quotes + "${" + variable + "}" + quotes + outer;
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

std::string fill_command(std::string_view command, const Words& words, os::Environment& environment) {
  std::string filled;
  Quoting quoting;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const auto* placeholder = quoting.escaped() ? nullptr : placeholder_at(command, at, words);
    quoting.take(command[at]);
    if (placeholder == nullptr) {
      filled += command[at];
      continue;
    }
    at += placeholder->first.size() + 1;
    // After `$PREFIX` a plain value would lengthen the variable's name, and before `>` digits name a
    // descriptor.
    const auto before_name = std::find_if_not(filled.rbegin(), filled.rend(), is_in_name);
    const bool clings = (before_name != filled.rend() && *before_name == '$') ||
                        command.substr(at + 1).find_first_of("<>") == 0;
    for (const std::string& word : placeholder->second) {
      if (&word != &placeholder->second.front()) filled += ' ';
      filled += shell_text_of(word, clings, quoting.closer(), environment);
    }
  }
  return filled;
}

std::vector<std::string> names_in_braces(std::string_view command) {
  constexpr std::size_t kLongestName = 200;
  const auto is_in_parameter = [](char letter) {
    return is_in_name(letter) || letter == '.' || letter == '-' || letter == ':';
  };
  std::vector<std::string> found;
  Quoting quoting;
  for (std::size_t at = 0; at < command.size() && !quoting.has_here_document(); quoting.take(command[at++])) {
    if (command[at] != '{' || quoting.escaped() || command.substr(0, at).ends_with('$')) continue;
    const std::string_view rest = command.substr(at + 1, kLongestName);
    const std::string_view name = rest.substr(0, rest.find('}'));
    if (name.size() == rest.size() || name.empty() || !std::ranges::all_of(name, is_in_parameter) ||
        std::isalpha(static_cast<unsigned char>(name.front())) == 0 ||
        name.find("..") != std::string_view::npos ||
        (name.find(':') != std::string_view::npos && !name.starts_with("args:")))
      continue;
    const std::string_view before = command.substr(0, at);
    // It is the name that xargs replaces, wherever it stands.
    if (command.find("-I" + std::string(command.substr(at, name.size() + 2))) != std::string_view::npos ||
        command.find("-I " + std::string(command.substr(at, name.size() + 2))) != std::string_view::npos)
      continue;
    const bool is_whole_text =
        (before.ends_with(" \"") || before.ends_with("=\"")) && rest.substr(name.size()).starts_with("}\"");
    const char closer = quoting.closer();
    if (closer == '\0' || closer == ')' || closer == '`' ||
        (closer == '"' && is_whole_text && name != "print"))
      found.emplace_back(name);
  }
  return found;
}

std::string fill_text(std::string_view text, const Words& words) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const auto* word = placeholder_at(text, at, words)) {
      filled += word->second.front();
      at += word->first.size() + 1;
    } else {
      filled += text[at];
    }
  }
  return filled;
}

}  // namespace ratchet::script

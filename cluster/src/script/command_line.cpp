#include "script/command_line.hpp"

#include <utility>
#include <vector>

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
  return !word.empty() && word.find_first_not_of(kPlain) == std::string::npos;
}

/// Follows the shell's quoting. A mistake here can only split or garble a value: the shell never parses one.
class Quoting {
 public:
  /// What the innermost open construct ends with: a quote, `)`, a line break for a comment, or 0 for none.
  char closer() const { return open_.empty() ? '\0' : open_.back(); }

  void take(char next) {
    const char last = std::exchange(previous_, next);
    const char closing = closer();
    const bool literal = closing == '\'' || closing == '\n';
    if (std::exchange(escaped_, false)) return;
    if (next == closing && closing != '\0') return open_.pop_back();
    if (literal) return;
    if (next == '\\') escaped_ = true;
    if (next == '`' || next == '"' || (next == '\'' && closing != '"')) open_.push_back(next);
    if (next == '(' && (last == '$' || closing != '"')) open_.push_back(')');
    if (next == '#' && closing != '"' && (last == ' ' || last == '\t' || last == '\n')) open_.push_back('\n');
  }

  bool escaped() const { return escaped_; }

 private:
  std::vector<char> open_;
  char previous_ = '\n';
  bool escaped_ = false;
};

}  // namespace

std::string word_of(const Value& value) {
  const auto* text = value.as<std::string>();
  return text != nullptr ? *text : value.to_json();
}

std::string fill_command(std::string_view command, const Words& words, os::Environment& environment) {
  std::string filled;
  Quoting quoting;
  int variables = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const auto* word = quoting.escaped() ? nullptr : placeholder_at(command, at, words);
    quoting.take(command[at]);
    if (word == nullptr) {
      filled += command[at];
      continue;
    }
    at += word->first.size() + 1;
    // After `$PREFIX` a plain value would lengthen the variable's name, and before `>` digits name a
    // descriptor.
    const std::size_t name =
        filled.find_last_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const bool clings =
        (name != std::string::npos && filled[name] == '$') || command.substr(at + 1).find_first_of("<>") == 0;
    if (is_plain(word->second) && !clings) {
      filled += word->second;
      continue;
    }
    const std::string variable = "RATCHET_WORD_" + std::to_string(variables++);
    environment[variable] = word->second;
    const char* quotes = quoting.closer() == '"' ? "" : "\"";
    const char* outer = quoting.closer() == '\'' ? "'" : "";
    filled.append(outer).append(quotes).append("${").append(variable).append("}").append(quotes).append(
        outer);
  }
  return filled;
}

std::string fill_text(std::string_view text, const Words& words) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const auto* word = placeholder_at(text, at, words)) {
      filled += word->second;
      at += word->first.size() + 1;
    } else {
      filled += text[at];
    }
  }
  return filled;
}

}  // namespace ratchet::script

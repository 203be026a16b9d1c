#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace ratchet::script {

/// Follows a shell command's quoting, one character at a time. It parses no grammar.
class Quoting {
 public:
  /// What the innermost open construct ends with: a quote, `)`, a line break for a comment, or 0 for none.
  char closer() const { return open_.empty() ? '\0' : open_.back(); }
  std::size_t depth() const { return open_.size(); }
  /// Whether the next character follows a backslash.
  bool escaped() const { return escaped_; }
  /// Whether the shell would read the next character as its own syntax.
  bool is_bare() const { return !escaped_ && (closer() == '\0' || closer() == ')' || closer() == '`'); }
  /// From then on, any line may be plain text.
  bool has_here_document() const { return has_here_document_; }

  void take(char next) {
    const char last = std::exchange(previous_, next);
    const char closing = closer();
    const bool literal = closing == '\'' || closing == '\n';
    has_here_mark_ = has_here_mark_ || (is_bare() && next == '<' && last == '<');
    has_here_document_ = has_here_document_ || (has_here_mark_ && next == '\n' && !escaped_);
    if (std::exchange(escaped_, false)) return;
    if (next == closing && closing != '\0') return open_.pop_back();
    if (literal) return;
    if (next == '\\') escaped_ = true;
    if (next == '`' || next == '"' || (next == '\'' && closing != '"')) open_.push_back(next);
    if (next == '(' && (last == '$' || closing != '"')) open_.push_back(')');
    if (next == '#' && closing != '"' && (last == ' ' || last == '\t' || last == '\n')) open_.push_back('\n');
  }

 private:
  std::vector<char> open_;
  char previous_ = '\n';
  bool escaped_ = false;
  bool has_here_mark_ = false;
  bool has_here_document_ = false;
};

}  // namespace ratchet::script

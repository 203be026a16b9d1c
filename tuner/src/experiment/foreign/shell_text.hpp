#pragma once

#include <string>
#include <string_view>

namespace ratchet::experiment {

/// Text that a shell takes as it is, and in which a `command` finds no `{name}`. It has quotes only if it
/// needs them.
inline std::string as_shell_text(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-+=:,@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string quoted = "'";
  for (const char letter : text)
    quoted += letter == '\'' ? R"('\'')" : letter == '{' ? "{''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace ratchet::experiment

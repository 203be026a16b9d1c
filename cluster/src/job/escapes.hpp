#pragma once

#include <cstddef>
#include <string_view>

namespace ratchet::job {

struct EscapedMatch {
  std::size_t length = 0;  ///< of the longest match; 0 if there is none
  bool may_go_on = false;  ///< more text could give a match, or a longer one
};

/// Matches `value` at the start of `text`, where each of its characters may stand as it is, or as Python,
/// JSON, a URL, a shell or HTML escapes it. An escape may itself be escaped, as in JSON inside a URL.
EscapedMatch match_escaped(std::string_view text, std::string_view value);

/// A quick test: whether a match of a value that starts with `first` can start with `byte`.
inline bool may_stand_for(char byte, char first) {
  return byte == first || byte == '\\' || byte == '%' || byte == '&' || (byte == '+' && first == ' ') ||
         (byte == '\r' && first == '\n');
}

}  // namespace ratchet::job

#pragma once

#include <optional>
#include <string_view>

#include <boost/nowide/utf/utf.hpp>

namespace ratchet::report {

struct Character {
  std::string_view bytes;
  std::optional<char32_t> code;  ///< none for a byte that is not UTF-8
};

/// Removes the first character of `text`, which is not empty.
inline Character take_character(std::string_view& text) {
  namespace utf = boost::nowide::utf;
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  const bool is_valid = code != utf::illegal && code != utf::incomplete;
  const std::string_view bytes = text.substr(0, is_valid ? end - text.data() : 1);
  text.remove_prefix(bytes.size());
  return {bytes, is_valid ? std::optional<char32_t>(code) : std::nullopt};
}

}  // namespace ratchet::report

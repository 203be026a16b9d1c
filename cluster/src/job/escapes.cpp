#include "job/escapes.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace ratchet::job {
namespace {

/// How many times over a value may have been escaped.
constexpr int kDeepest = 3;

using Spellings = std::vector<std::string>;

/// The first character in UTF-8, or the first byte if that begins none.
std::string_view first_character(std::string_view text) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  std::size_t length = 1;
  while (byte(0) >= 0xC0 && length < std::min<std::size_t>(text.size(), 4) && (byte(length) & 0xC0) == 0x80)
    ++length;
  return text.substr(0, length);
}

std::uint32_t code_point_of(std::string_view character) {
  std::uint32_t point = static_cast<unsigned char>(character.front());
  if (character.size() > 1) point &= 0xFFU >> (character.size() + 1);
  for (const unsigned char byte : character.substr(1)) point = point << 6 | (byte & 0x3FU);
  return point;
}

void add_numeric_escapes(std::string_view character, Spellings& escapes) {
  for (const char* pattern : {"%{:02X}", "%{:02x}", "\\x{:02x}", "\\{:03o}"}) {
    std::string& escape = escapes.emplace_back();
    for (const unsigned char byte : character) escape += fmt::format(fmt::runtime(pattern), unsigned{byte});
  }
  const std::uint32_t point = code_point_of(character);
  for (const char* pattern : {"\\x{:02x}", "\\u{:04x}", "\\u{:04X}", "\\U{:08x}", "&#{};", "&#x{:x};"})
    escapes.push_back(fmt::format(fmt::runtime(pattern), point));
  if (point > 0xFFFF)  // JSON writes a pair of surrogates
    escapes.push_back(fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (point >> 10), 0xDC00 + (point & 0x3FF)));
}

Spellings list_escapes(std::string_view character) {
  static const std::map<std::string_view, Spellings> named = {
      {"\n", {"\\n", "\r\n"}},   {"\r", {"\\r"}},
      {"\t", {"\\t"}},           {"\b", {"\\b"}},
      {"\f", {"\\f"}},           {" ", {"+"}},
      {"&", {"&amp;"}},          {"<", {"&lt;"}},
      {">", {"&gt;"}},           {"\"", {"\"\"", "&quot;"}},
      {"'", {"''", R"('\'')", R"('"'"')"}}};
  const auto found = named.find(character);
  Spellings escapes = found == named.end() ? Spellings() : found->second;
  escapes.push_back(std::string(1, '\\').append(character));
  add_numeric_escapes(character, escapes);
  return escapes;
}

const Spellings& escapes_of(std::string_view character) {
  thread_local std::map<std::string, Spellings, std::less<>> known;
  const auto found = known.find(character);
  return found != known.end() ? found->second : known.emplace(character, list_escapes(character)).first->second;
}

/// A backslash may be itself or begin an escape, so a match follows every reading at once.
struct Matcher {
  using Places = std::vector<std::size_t>;

  /// Where `value` may end if it begins at `start`.
  Places ends_of(std::string_view value, std::size_t start, int depth) {
    Places places = {start};
    while (!value.empty() && !places.empty()) {
      const std::string_view character = first_character(value);
      value.remove_prefix(character.size());
      Places next;
      for (const std::size_t place : places) add_ends(character, place, depth, next);
      std::ranges::sort(next);
      next.erase(std::unique(next.begin(), next.end()), next.end());
      places = std::move(next);
    }
    return places;
  }

  void add_ends(std::string_view character, std::size_t place, int depth, Places& ends) {
    const std::string_view rest = text.substr(place);
    if (rest.starts_with(character)) {
      ends.push_back(place + character.size());
    } else if (character.starts_with(rest)) {
      ran_out = true;
    }
    // Nothing escapes letters and digits.
    if (depth == 0 || rest.empty() || std::isalnum(static_cast<unsigned char>(character.front())) != 0 ||
        !may_stand_for(rest.front(), character.front()))
      return;
    for (const std::string& escape : escapes_of(character)) {
      if (!may_stand_for(rest.front(), escape.front())) continue;
      for (const std::size_t end : ends_of(escape, place, depth - 1)) ends.push_back(end);
    }
  }

  std::string_view text;
  bool ran_out = false;
};

}  // namespace

EscapedMatch match_escaped(std::string_view text, std::string_view value) {
  // Most tries end within the letters and digits with which a value begins.
  for (std::size_t at = 0; at < std::min(text.size(), value.size()); ++at) {
    if (std::isalnum(static_cast<unsigned char>(value[at])) == 0) break;
    if (text[at] != value[at]) return {};
  }
  Matcher matcher{text};
  const Matcher::Places ends = matcher.ends_of(value, 0, kDeepest);
  return {ends.empty() ? 0 : ends.back(), matcher.ran_out};
}

}  // namespace ratchet::job

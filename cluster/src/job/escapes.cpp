#include "job/escapes.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace ratchet::job {
namespace {

/// How many times over a value may have been escaped.
constexpr int kDeepest = 3;

struct NamedEscape {
  std::string_view written;
  char meant;
};
constexpr auto kNamedEscapes = std::to_array<NamedEscape>({{"\\n", '\n'},
                                                           {"\\r", '\r'},
                                                           {"\\t", '\t'},
                                                           {"\\b", '\b'},
                                                           {"\\f", '\f'},
                                                           {"\r\n", '\n'},
                                                           {"+", ' '},
                                                           {"''", '\''},
                                                           {R"('\'')", '\''},
                                                           {R"('"'"')", '\''},
                                                           {"\"\"", '"'},
                                                           {"&amp;", '&'},
                                                           {"&lt;", '<'},
                                                           {"&gt;", '>'},
                                                           {"&quot;", '"'},
                                                           {"&#34;", '"'},
                                                           {"&#39;", '\''},
                                                           {"&#x27;", '\''}});

/// Nothing escapes letters and digits.
bool is_plain(unsigned char byte) { return std::isalnum(byte) != 0; }

std::string utf8_of(std::uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  std::string bytes(1, static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | point >> (6 * more)));
  for (int left = more - 1; left >= 0; --left)
    bytes += static_cast<char>(0x80 | (point >> (6 * left) & 0x3F));
  return bytes;
}

/// One character that the text may mean at some place, and where its spelling ends.
struct Reading {
  std::string bytes;
  std::size_t end;

  bool operator==(const Reading&) const = default;
};
using Readings = std::vector<Reading>;

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  /// Whether any reading was cut short by the end of the text.
  bool ran_out() const { return ran_out_; }

  /// A backslash may be itself or begin an escape, so there can be several. The characters of an escape are
  /// read with one `depth` less.
  Readings read(std::size_t place, int depth) {
    if (place == text_.size()) {
      ran_out_ = true;
      return {};
    }
    Readings all = {{std::string(1, text_[place]), place + 1}};
    for (int inner = 0; inner < depth && !is_plain(text_[place]); ++inner) {
      Readings escaped;
      for (const Reading& first : all) add_escapes(first, inner, escaped);
      for (Reading& reading : escaped) {
        if (std::ranges::count(all, reading) == 0) all.push_back(std::move(reading));
      }
    }
    return all;
  }

 private:
  /// The escapes that begin with the character `first`.
  void add_escapes(const Reading& first, int depth, Readings& out) {
    for (const auto& [written, meant] : kNamedEscapes) {
      if (first.bytes.front() != written.front()) continue;
      for (const std::size_t end : ends_of(written.substr(1), first.end, depth))
        out.push_back({std::string(1, meant), end});
    }
    if (first.bytes == "%") add_byte(first.end, "", 2, 16, out);
    if (first.bytes != "\\") return;
    add_byte(first.end, "x", 2, 16, out);
    add_byte(first.end, "", 3, 8, out);
    add_code_points(first.end, depth, out);
    for (Reading& quoted : read(first.end, depth)) {
      if (!is_plain(quoted.bytes.front())) out.push_back(std::move(quoted));
    }
  }

  void add_byte(std::size_t place, std::string_view mark, std::size_t digits, int base, Readings& out) {
    if (const auto byte = number(place, mark, digits, base))
      out.push_back({std::string(1, static_cast<char>(*byte)), place + mark.size() + digits});
  }

  void add_code_points(std::size_t place, int depth, Readings& out) {
    if (const auto point = number(place, "x", 2, 16)) out.push_back({utf8_of(*point), place + 3});
    if (const auto point = number(place, "U", 8, 16)) out.push_back({utf8_of(*point), place + 9});
    const auto point = number(place, "u", 4, 16);
    if (!point) return;
    if ((*point & 0xFC00) != 0xD800) return out.push_back({utf8_of(*point), place + 5});
    for (const std::size_t second : ends_of("\\", place + 5, depth)) {  // JSON writes a pair of surrogates
      if (const auto low = number(second, "u", 4, 16))
        out.push_back({utf8_of(0x10000 + ((*point & 0x3FF) << 10) + (*low & 0x3FF)), second + 5});
    }
  }

  /// The number that follows `mark` at this place, if it has that many digits.
  std::optional<std::uint32_t> number(std::size_t place, std::string_view mark, std::size_t digits,
                                      int base) {
    if (place == text_.size()) ran_out_ = true;
    if (!text_.substr(place).starts_with(mark)) return std::nullopt;
    const std::string_view given = text_.substr(place + mark.size(), digits);
    std::uint32_t value = 0;
    if (std::from_chars(given.begin(), given.end(), value, base).ptr != given.end()) return std::nullopt;
    if (given.size() == digits) return value;
    ran_out_ = true;
    return std::nullopt;
  }

  std::vector<std::size_t> ends_of(std::string_view ascii, std::size_t place, int depth) {
    if (ascii.empty()) return {place};
    std::vector<std::size_t> ends;
    if (place < text_.size() && !may_stand_for(text_[place], ascii.front())) return ends;
    for (const Reading& next : read(place, is_plain(ascii.front()) ? 0 : depth)) {
      if (next.bytes.front() != ascii.front()) continue;
      for (const std::size_t end : ends_of(ascii.substr(1), next.end, depth)) ends.push_back(end);
    }
    return ends;
  }

  std::string_view text_;
  bool ran_out_ = false;
};

}  // namespace

EscapedMatch match_escaped(std::string_view text, std::string_view value) {
  // Most tries end within the letters and digits with which a value begins.
  std::size_t plain = 0;
  for (; plain < std::min(text.size(), value.size()) && is_plain(value[plain]); ++plain) {
    if (text[plain] != value[plain]) return {};
  }
  Reader reader(text);
  std::size_t longest = 0;
  std::set<std::pair<std::size_t, std::size_t>> open = {{plain, plain}};  // places in the value and the text
  while (!open.empty()) {
    const auto [matched, place] = open.extract(open.begin()).value();
    if (matched == value.size()) {
      longest = std::max(longest, place);
    } else if (place == text.size() || may_stand_for(text[place], value[matched])) {
      for (const Reading& next : reader.read(place, is_plain(value[matched]) ? 0 : kDeepest)) {
        if (value.substr(matched).starts_with(next.bytes))
          open.emplace(matched + next.bytes.size(), next.end);
      }
    }
  }
  return {longest, reader.ran_out()};
}

}  // namespace ratchet::job

#include "json/writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "json/tree.hpp"

namespace ratchet::json {
namespace {

bool needs_no_escape(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

/// JSON lets DEL and U+0080 to U+009F stand unescaped, but terminals obey them. nlohmann escapes them only
/// along with all else that is not ASCII, so only text that has one is written that way.
bool has_terminal_control(std::string_view text) {
  const auto is_c1 = [](unsigned char first, unsigned char second) { return first == 0xc2 && second < 0xa0; };
  return text.find('\x7f') != std::string_view::npos ||
         std::adjacent_find(text.begin(), text.end(), is_c1) != text.end();
}

}  // namespace

Writer& Writer::key(std::string_view name) {
  value(name);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

void Writer::value(std::string_view text) {
  // Nearly every key and name is plain, and a report has millions of them.
  if (std::all_of(text.begin(), text.end(), [](char c) { return needs_no_escape(c); })) {
    put("\"");
    text_.append(text).push_back('"');
  } else {
    put(dump(nlohmann::ordered_json(text), -1, has_terminal_control(text)));
  }
}

void Writer::value(double number) {
  constexpr double kExactIntegers = 0x1p53;
  if (!std::isfinite(number)) return value(std::nullopt);
  // A reader would take -0 for an integer and lose its sign, and would take 1e+05 for a float.
  if (number == 0 && std::signbit(number)) return put("-0.0");
  if (std::trunc(number) == number && std::abs(number) < kExactIntegers)
    return value(static_cast<std::int64_t>(number));
  std::array<char, 32> digits{};
  put({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

void Writer::value(Raw raw) {
  if (!has_terminal_control(raw.text)) return put(raw.text);
  put(dump(nlohmann::ordered_json::parse(raw.text), -1, true));
}

void Writer::value(const Metrics& metrics) {
  begin_object();
  for (const Metrics::Entry& entry : metrics) member(*this, entry.name, entry.value);
  end_object();
}

void Writer::wrap() {
  if (std::exchange(needs_comma_, false)) text_ += ",\n";
}

void Writer::separate() {
  if (std::exchange(needs_comma_, false)) text_ += ',';
}

void Writer::open(char bracket) {
  separate();
  text_ += bracket;
}

void Writer::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
}

void Writer::put(std::string_view token) {
  separate();
  text_ += token;
  needs_comma_ = true;
}

}  // namespace ratchet::json

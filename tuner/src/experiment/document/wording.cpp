#include "experiment/document/wording.hpp"

#include <algorithm>
#include <numeric>

namespace ratchet::document {
namespace {

/// Edit distance, in which swapping two neighbours is one edit.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string one_line(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string line;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      line += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    } else {
      line += c;
    }
  }
  return line;
}

std::string shortened(std::string_view text, std::size_t longest) {
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // not inside a character
  return std::string(text.substr(0, end)) + "...";
}

std::string ticked(std::string_view text) { return '`' + shortened(text) + '`'; }

std::string joined(const std::vector<std::string>& parts, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += i + 1 < parts.size() ? ", " : ' ' + std::string(last) + ' ';
    text += parts[i];
  }
  return text;
}

std::optional<std::string_view> nearest(std::string_view typed, std::span<const std::string_view> names) {
  if (typed.size() > kLongestShown) return std::nullopt;
  const std::string lower = lower_case(typed);
  std::optional<std::string_view> best;
  std::size_t least = std::clamp<std::size_t>(typed.size() / 3, 1, 3) + 1;
  for (const std::string_view name : names) {
    if (name.size() >= typed.size() + least || typed.size() >= name.size() + least) continue;
    if (const std::size_t edits = distance(lower, lower_case(name)); edits < least) {
      least = edits;
      best = name;
    }
  }
  return best;
}

}  // namespace ratchet::document

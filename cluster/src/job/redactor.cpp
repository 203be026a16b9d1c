#include "job/redactor.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "job/escapes.hpp"
#include "job/secrets.hpp"

namespace ratchet::job {
namespace {

constexpr const char* kBlank = "***";
/// Blanking a shorter value wherever it occurs would garble the text, and give the value away.
constexpr std::size_t kShortest = 6;
/// A shorter line of a key file is a name or a bracket.
constexpr std::size_t kShortestLine = 32;

}  // namespace

Redactor::Redactor(const std::map<std::string, std::string>& environment,
                   const std::vector<std::string>& secrets) {
  for (const auto& [name, value] : environment) {
    if (!value.empty() && (std::ranges::count(secrets, name) > 0 || holds_credential(name, value)))
      add(name, value);
  }
}

void Redactor::add(const std::string& name, const std::string& value) {
  if (value.size() < kShortest) {
    for (const char* between : {"=", ": ", "': '", "\": \"", "\":\""})
      patterns_.push_back({name + between + value, name + between + kBlank});
    return;
  }
  patterns_.push_back({value, kBlank});
  for (const std::string& part : credentials_inside(value)) {
    if (part.size() >= kShortest) {
      patterns_.push_back({part, kBlank});
    } else {
      patterns_.push_back({':' + part + '@', std::string(":") + kBlank + '@'});
    }
  }
  // A program may strip the last line break of a value, or print each of its lines with a prefix.
  std::istringstream lines(value);
  for (std::string line; std::getline(lines, line) && line != value;) {
    if (line.size() >= (line.size() + 1 == value.size() ? kShortest : kShortestLine))
      patterns_.push_back({line, kBlank});
  }
}

std::string Redactor::take_clean(std::string_view& text, bool more_may_come) const {
  if (patterns_.empty()) return std::string(std::exchange(text, {}));
  std::string clean;
  while (!text.empty()) {
    std::size_t length = 0;
    const Pattern* longest = nullptr;
    for (const Pattern& pattern : patterns_) {
      if (!may_stand_for(text.front(), pattern.text.front())) continue;
      const EscapedMatch match = match_escaped(text, pattern.text);
      if (match.may_go_on && more_may_come) return clean;
      // A long message is cut off before it gets here, and a process may be killed in the middle of a write.
      const bool is_cut_off = match.may_go_on && match.length == 0 && text.size() >= kShortest;
      const std::size_t matched = is_cut_off ? text.size() : match.length;
      if (matched <= length) continue;
      length = matched;
      longest = &pattern;
    }
    clean += longest != nullptr ? std::string_view(longest->replacement) : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return clean;
}

std::string Redactor::clean(std::string_view text) const { return take_clean(text, false); }

std::string Redactor::pass(std::string_view bytes) {
  std::string_view text = held_.append(bytes);
  std::string clean = take_clean(text, true);
  held_.erase(0, held_.size() - text.size());
  return clean;
}

std::string Redactor::rest() { return clean(std::exchange(held_, {})); }

}  // namespace ratchet::job

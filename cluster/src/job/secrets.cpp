#include "job/secrets.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

namespace ratchet::job {
namespace {

/// Blanking a shorter value would garble the text, and give the value away.
constexpr std::size_t kShortest = 6;

}  // namespace

bool is_credential(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {"_PASSWORD", "_SECRET", "_API_KEY", "_SECRET_KEY", "_ACCESS_KEY", "_ACCESS_KEY_ID", "_SESSION_TOKEN",
       "_ACCESS_TOKEN", "_AUTH_TOKEN", "_API_TOKEN", "_HF_TOKEN", "_HUB_TOKEN", "_GITHUB_TOKEN", "_GH_TOKEN",
       "_GITLAB_TOKEN", "_ACCOUNT_CREDENTIALS"});
  const std::string whole = std::string(1, '_').append(name);
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return whole.ends_with(ending); });
}

Redactor::Redactor(const std::map<std::string, std::string>& environment,
                   const std::vector<std::string>& secrets) {
  for (const auto& [name, value] : environment) {
    if (value.size() >= kShortest && (is_credential(name) || std::ranges::count(secrets, name) > 0))
      values_.push_back(value);
  }
  std::ranges::sort(values_, std::greater(), [](const std::string& value) { return value.size(); });
}

std::string Redactor::clean(std::string text) const {
  const std::string blank(3, '*');
  for (const std::string& value : values_) {
    for (std::size_t at = text.find(value); at != std::string::npos; at = text.find(value, at + blank.size()))
      text.replace(at, value.size(), blank);
  }
  return text;
}

std::string Redactor::pass(std::string_view bytes) {
  std::string text = clean(rest().append(bytes));
  std::size_t held = 0;
  for (const std::string_view value : values_) {
    for (std::size_t length = std::min(value.size(), text.size()); length > held; --length) {
      if (text.ends_with(value.substr(0, length))) held = length;
    }
  }
  held_ = text.substr(text.size() - held);
  text.resize(text.size() - held);
  return text;
}

std::string Redactor::rest() { return std::exchange(held_, {}); }

}  // namespace ratchet::job

#include "core/revisions.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <fmt/format.h>

namespace ratchet::core {

bool is_change(const Revision& before, const Revision& now) {
  const auto differs_from = [](const Revision& other) {
    return [&other](const auto& part) {
      const auto twin = other.find(part.first);
      return twin == other.end() ? part.first.starts_with('`') : twin->second != part.second;
    };
  };
  return std::ranges::any_of(before, differs_from(now)) || std::ranges::any_of(now, differs_from(before));
}

std::string changes_between(const Revision& before, const Revision& now) {
  constexpr std::size_t kMostNamed = 8;
  Revision changed;
  std::ranges::set_symmetric_difference(before, now, std::inserter(changed, changed.end()));
  std::vector<std::string> names;
  for (const auto& [name, digest] : changed) names.push_back(name);
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = std::to_string(changed.size() - kMostNamed + 1) + " more";
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace ratchet::core

#include "core/revisions.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include <fmt/format.h>

namespace ratchet::core {

namespace {

std::string_view digest_in(std::string_view part) { return part.substr(0, part.find(kOptional)); }

std::vector<std::string> changed_parts(const Revision& before, const Revision& now) {
  std::vector<std::string> names;
  for (const auto& [name, digest] : before) {
    const auto twin = now.find(name);
    if (twin == now.end() ? !digest.ends_with(kOptional) : digest_in(twin->second) != digest_in(digest))
      names.push_back(name);
  }
  for (const auto& [name, digest] : now) {
    if (!before.contains(name) && !digest.ends_with(kOptional)) names.push_back(name);
  }
  return names;
}

}  // namespace

bool is_change(const Revision& before, const Revision& now) { return !changed_parts(before, now).empty(); }

bool add_optional_parts(Revision& revision, const Revision& more) {
  const std::size_t known = revision.size();
  for (const auto& part : more) {
    if (part.second.ends_with(kOptional)) revision.insert(part);
  }
  return revision.size() > known;
}

std::string changes_between(const Revision& before, const Revision& now) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> names = changed_parts(before, now);
  std::ranges::sort(names);
  const std::size_t count = names.size();
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = std::to_string(count - kMostNamed + 1) + " more";
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace ratchet::core

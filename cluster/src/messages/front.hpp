#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <ratchet/criteria.hpp>

namespace ratchet {

using Losses = std::vector<double>;

/// Of all that it was offered, the members whose losses no other dominates. Of equal ones it keeps the first.
template <class Member>
class Front {
 public:
  struct Entry {
    Losses losses;
    Member member{};
  };

  const std::vector<Entry>& entries() const { return entries_; }

  /// Whether some member is at least as good in every loss.
  bool covers(const Losses& losses) const {
    return std::ranges::any_of(entries_,
                               [&](const Entry& entry) { return ratchet::covers(entry.losses, losses); });
  }
  bool has(const Losses& losses) const { return std::ranges::count(entries_, losses, &Entry::losses) > 0; }

  /// Returns whether it became a member. Those that it displaces are added to `displaced`.
  bool offer(Losses losses, Member member = {}, std::vector<Member>* displaced = nullptr) {
    if (covers(losses)) return false;
    std::erase_if(entries_, [&](const Entry& entry) {
      const bool goes = ratchet::covers(losses, entry.losses);
      if (goes && displaced != nullptr) displaced->push_back(entry.member);
      return goes;
    });
    entries_.push_back({std::move(losses), std::move(member)});
    return true;
  }

  void remove_if(const auto& is_gone) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_gone(entry.member); });
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace ratchet

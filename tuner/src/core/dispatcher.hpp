#pragma once

#include <cstdint>
#include <optional>

#include "core/arbiter.hpp"
#include "core/roster.hpp"

namespace ratchet::core {

/// Fills free slots: with trials that lost their place, then with those that the scheduler resumes, then with
/// new ones, which it has the searcher choose.
class Dispatcher {
 public:
  Dispatcher(Scope& scope, Roster& roster);

  /// With an `award`, it has only those berths, and leaves there the ones that it does not use. Without one
  /// it has the pool to itself.
  void dispatch(Award* award);

  /// How many more trials it could run now, given room.
  std::int64_t wanted() const;
  Claim claim() const;

  /// Whether nothing is left to place, now or later, unless a running trial changes that.
  bool drained() const;

  /// Learns how long attempts take. While they are shorter than a commit, each slot is given several in
  /// advance.
  void on_ended(const msg::Ended& ended);

 private:
  std::int64_t allowed(std::int64_t limit) const;
  std::int64_t room(std::int64_t limit) const;
  Berth take_berth();
  std::int64_t samples_left() const;
  bool resume_one();
  void place();
  std::optional<SlotId> slot_to_stock() const;
  void stock_slots();
  void ask();

  Scope& scope_;
  Roster& roster_;
  std::int64_t most_configs_;  ///< that its searcher can suggest
  std::uint64_t turn_;
  Award* award_ = nullptr;
  Seconds typical_attempt_ = kForever;
  std::int64_t depth_ = 1;  ///< attempts in a slot
};

}  // namespace ratchet::core

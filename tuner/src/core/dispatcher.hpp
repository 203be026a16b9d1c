#pragma once

#include <cstdint>
#include <optional>

#include "core/roster.hpp"

namespace ratchet::core {

/// Fills free slots: with trials that lost their place, then with those that the scheduler resumes, then with
/// new ones, which it has the searcher choose.
class Dispatcher {
 public:
  Dispatcher(Scope& scope, Roster& roster) : scope_(scope), roster_(roster) {}

  void dispatch();

  /// Whether nothing is left to place, now or later, unless a running trial changes that.
  bool drained() const;

  /// Learns how long attempts take. While they are shorter than a commit, each slot is given several in
  /// advance.
  void on_ended(const msg::Ended& ended);

 private:
  std::int64_t room(std::int64_t limit) const;
  std::int64_t samples_left() const;
  bool resume_one();
  void place();
  std::optional<SlotId> slot_to_stock() const;
  void stock_slots();
  void ask();

  Scope& scope_;
  Roster& roster_;
  Seconds typical_attempt_ = kForever;
  std::int64_t depth_ = 1;  ///< attempts in a slot
};

}  // namespace ratchet::core

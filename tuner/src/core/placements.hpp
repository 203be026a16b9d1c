#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include <ratchet/trial_observer.hpp>

#include "core/attempt.hpp"
#include "core/pool.hpp"

namespace ratchet::core {

/// Where one experiment's open attempts are. It returns a slot to the pool when the last attempt leaves it.
class Placements {
 public:
  /// Each further node of a trial counts as an attempt of its own.
  Placements(Pool& pool, std::int64_t nodes) : pool_(pool), nodes_(nodes) {}

  /// After a restart, an attempt has no worker until that attaches again.
  void open(AttemptId attempt, TrialId trial);
  void seat(AttemptId attempt, SlotId slot);
  /// The attempt no longer needs its slot, if it had one. It stays on its worker.
  void vacate(AttemptId attempt);
  void close(AttemptId attempt);

  std::optional<TrialId> trial_of(AttemptId attempt) const;
  std::optional<SlotId> slot_of(AttemptId attempt) const { return places_.at(attempt).slot; }
  /// The slots of those nodes that have one.
  NodeSlots slots_of(const Attempt& attempt) const;
  bool empty() const { return places_.empty(); }

  /// Slots in use, with the number of attempts in each.
  const std::map<SlotId, std::int64_t>& slots() const { return slots_; }
  /// The same, by that number.
  const std::set<std::pair<std::int64_t, SlotId>>& by_depth() const { return by_depth_; }
  /// What counts against `max_concurrent`: slots, and attempts whose worker may still come back.
  std::int64_t concurrency() const { return (std::ssize(slots_) + unseated_ + nodes_ - 1) / nodes_; }

  // In ascending order.
  const std::set<TrialId>& trials() const { return trials_; }
  std::vector<TrialId> trials_on(WorkerId worker) const;

 private:
  struct Place {
    TrialId trial{};
    std::optional<WorkerId> worker;
    std::optional<SlotId> slot;
    bool expected = true;  ///< counted in `unseated_`
  };

  void deepen(SlotId slot, std::int64_t change);

  Pool& pool_;
  std::int64_t nodes_;
  std::unordered_map<AttemptId, Place> places_;
  std::set<TrialId> trials_;
  std::set<std::pair<WorkerId, TrialId>> by_worker_;
  std::map<SlotId, std::int64_t> slots_;
  std::set<std::pair<std::int64_t, SlotId>> by_depth_;
  std::int64_t unseated_ = 0;
};

}  // namespace ratchet::core

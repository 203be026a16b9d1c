#pragma once

#include <set>

#include "core/writes.hpp"
#include "messages/front.hpp"

namespace ratchet::core {

/// `patience.trials`. It counts the trials that have ended or paused since the last one that did so with a
/// gain: a result that joined the front of those before it. It follows the stored events alone, so it is the
/// same after a restart, and no result that a rollback may void counts.
class Stagnation {
 public:
  Stagnation(std::optional<std::int64_t> patience, const Stored& stored);

  void hear(const Event& event);
  bool is_out_of_patience() const { return patience_ && std::ssize(fruitless_) >= *patience_; }

 private:
  std::optional<std::int64_t> patience_;
  TrialId first_since_change_;   ///< a changed search gets its full patience
  std::set<TrialId> uncounted_;  ///< repeats, forgotten trials, and those of older code
  Front<int> front_;             ///< the violation is its last loss
  bool has_eligible_ = false;
  std::set<TrialId> fruitless_;
};

}  // namespace ratchet::core

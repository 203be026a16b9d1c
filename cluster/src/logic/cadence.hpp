#pragma once

#include <cstdint>

#include "logic/worker_io.hpp"

namespace ratchet::logic {

/// When one attempt saves of its own accord.
///
/// Under `every: auto` it keeps an account. Steps pay in, so that saving is 5% of all time; a save is due
/// when the account covers what the last one cost. A new best of the experiment is saved in any case.
class Cadence {
 public:
  /// The plan must outlive it.
  explicit Cadence(const Plan& plan) : plan_(plan) {}

  void stepped(Seconds seconds);

  /// `seconds` includes the wait before the save.
  void saved(Seconds seconds);

  /// Asked after a step that is not saved yet.
  bool due(std::int64_t iteration, bool new_best) const;

  /// Makes the run end no later than the step after which a save is due.
  void limit(RunOrder& order, std::int64_t iteration, const Score& best) const;

  /// Whether each new best is saved. Under `score: last` there is no need, since a last result is saved
  /// anyway.
  bool keeps_best() const {
    return plan_.cadence == Plan::Cadence::automatic && !plan_.objective.metric.empty() &&
           !plan_.objective.by_last;
  }

 private:
  const Plan& plan_;
  Seconds credit_ = 0;
  Seconds cost_ = 0;  ///< 0 until the first save, so the first step is always saved
};

}  // namespace ratchet::logic

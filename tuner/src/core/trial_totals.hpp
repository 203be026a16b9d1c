#pragma once

#include <array>
#include <cstdint>

#include "core/records.hpp"
#include "messages/objective.hpp"

namespace ratchet::core {

/// Sums over all of an experiment's trials, kept up to date so that nothing has to walk them.
class TrialTotals {
 public:
  /// One trial's part in the sums.
  struct Entry {
    TrialState state = TrialState::pending;
    Score score;
    std::int64_t preemptions = 0;
    std::int64_t steps_repeated = 0;
    bool has_results = false;
  };

  void add(const Entry& entry) { count(entry, 1); }
  void remove(const Entry& entry) { count(entry, -1); }

  std::int64_t in_state(TrialState state) const { return states_.at(static_cast<std::size_t>(state)); }
  std::int64_t preemptions() const { return preemptions_; }
  std::int64_t steps_repeated() const { return steps_repeated_; }
  /// Trials that have results and have not failed.
  std::int64_t successes() const { return successes_; }

 private:
  void count(const Entry& entry, std::int64_t sign) {
    states_.at(static_cast<std::size_t>(entry.state)) += sign;
    preemptions_ += sign * entry.preemptions;
    steps_repeated_ += sign * entry.steps_repeated;
    if (entry.has_results && entry.state != TrialState::failed) successes_ += sign;
  }

  std::array<std::int64_t, static_cast<std::size_t>(TrialState::cancelled) + 1> states_{};
  std::int64_t preemptions_ = 0;
  std::int64_t steps_repeated_ = 0;
  std::int64_t successes_ = 0;
};

}  // namespace ratchet::core

#pragma once

#include <deque>
#include <optional>
#include <set>

#include "core/trial.hpp"

namespace ratchet::core {

/// An experiment's trials, and which of them wait for a slot.
class Roster {
 public:
  /// Takes up where the last head left off, by the same transitions as a live one.
  Roster(Scope& scope, Stored& stored, bool retry_failed);

  std::int64_t size() const { return std::ssize(trials_); }
  /// Trials that are not clones.
  std::int64_t samples() const { return samples_; }
  Trial& at(TrialId id) { return trials_.at(static_cast<std::size_t>(id)); }
  const Trial& at(TrialId id) const { return trials_.at(static_cast<std::size_t>(id)); }

  /// The trial whose open attempt this is, if any.
  Trial* find(AttemptId attempt);

  void add(const Config& config);
  void add_clone(TrialId replaced, const Decision& decision);

  /// Lets the trial settle, and files it anew. Call it after anything that concerns the trial.
  void review(Trial& trial);
  /// Takes one trial out of the set, and reviews it.
  void review_first_of(std::set<TrialId>& waiting);

  /// Oldest first, so that a trial that lost its worker comes before new ones.
  const std::set<TrialId>& ready() const { return ready_; }
  const std::set<TrialId>& recovering() const { return recovering_; }

  void suspend_pending();
  void cancel_pending();

 private:
  Trial& add(TrialRecord record);
  void revive(Trial& trial, bool retry_failed);

  Scope& scope_;
  std::deque<Trial> trials_;
  std::int64_t samples_ = 0;
  std::set<TrialId> ready_;
  std::set<TrialId> recovering_;
};

}  // namespace ratchet::core

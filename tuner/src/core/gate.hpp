#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "core/clock.hpp"

namespace ratchet::core {

/// Holds back whatever depends on a write until that write is committed: store first, then act. Actions run
/// in the order in which they were given.
class Gate {
 public:
  using Action = std::function<void()>;

  explicit Gate(const Clock& clock) : clock_(clock) {}

  /// Something was written that nobody waits for; it can share a later commit.
  void commit_soon() { commit_by_ = std::min(commit_by_, clock_.now + kPatience); }

  /// Runs `action` once all writes so far are committed, and starts that commit at once.
  void then(Action action) {
    waiting_.push_back(std::move(action));
    commit_by_ = std::min(commit_by_, clock_.now);
  }

  /// The same for an action that is in no hurry.
  void eventually(Action action) {
    waiting_.push_back(std::move(action));
    commit_soon();
  }

  Seconds next_commit_at() const { return committing_ ? kForever : commit_by_; }
  bool idle() const { return !committing_ && commit_by_ == kForever; }

  void begin_commit() {
    committing_ = true;
    commit_by_ = kForever;
    behind_commit_ = std::exchange(waiting_, {});
  }

  void end_commit() {
    committing_ = false;
    for (const Action& action : std::exchange(behind_commit_, {})) action();
  }

 private:
  static constexpr Seconds kPatience = 0.05;

  const Clock& clock_;
  bool committing_ = false;
  Seconds commit_by_ = kForever;
  std::vector<Action> waiting_;
  std::vector<Action> behind_commit_;
};

}  // namespace ratchet::core

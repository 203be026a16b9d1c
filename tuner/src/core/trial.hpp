#pragma once

#include <memory>
#include <string>
#include <variant>

#include "core/attempt.hpp"

namespace ratchet::core {

/// One trial, as a state machine that sends nothing and writes nothing. Its record changes only here. A
/// transition that its phase does not allow throws std::logic_error. docs/architecture.md has the diagram.
class Trial {
 public:
  /// It wants a slot, though it may have to wait for a checkpoint or for the verdict on a failure first.
  struct Pending {};
  struct Placed {
    std::unique_ptr<Attempt> attempt;
  };
  /// The scheduler has paused it, and only the scheduler resumes it.
  struct Paused {};
  /// It was pending when its experiment stopped, and the next run resumes it. Or a user has paused it, and
  /// only a user resumes it. Both are shown as paused.
  struct Suspended {};
  /// The same, after `ratchet cancel`.
  struct Cancelled {};
  struct Ended {
    TrialState as;  ///< completed, early_stopped or failed
  };
  using Phase = std::variant<Pending, Placed, Paused, Suspended, Cancelled, Ended>;

  /// A trial that is stored as running is pending until `place` gives it its attempt back.
  explicit Trial(TrialRecord record);

  const TrialRecord& record() const { return record_; }
  TrialId id() const { return record_.id; }
  const Progress& progress() const { return record_.progress; }
  std::int64_t iteration() const { return record_.progress.iteration(); }
  template <class OnePhase>
  bool is() const {
    return std::holds_alternative<OnePhase>(phase_);
  }
  /// These need it to be placed.
  Attempt& attempt();
  const Attempt& attempt() const;
  /// It has nothing to restore, and has never run.
  bool is_fresh() const { return record_.attempts == 0 && !record_.parent; }
  /// The scheduler never judges a repeat, since runs can be compared only if they are equally long. Nor does
  /// it judge a trial that a user has extended.
  bool is_judged() const { return !record_.repeat_of && record_.extended_to == 0; }

  /// Whether a user has paused it.
  bool is_held() const { return is<Suspended>() && record_.wish == Wish::pause; }
  /// Its failures, and those that may yet prove to be preemptions.
  std::int64_t possible_failures() const { return record_.failures + suspected_failures_; }
  /// The state that users see for its phase.
  TrialState visible_state() const;

  // Transitions. Each names the phases that it leads from and to.

  /// Pending to Placed.
  void place(Attempt attempt, std::int64_t revision);
  /// Placed to Placed, with an attempt that no longer waits. Returns false if it did not wait.
  bool begin_attempt(double unix_time);
  /// Any phase to the same. It takes this revision, and returns true, if its last attempt had not begun by
  /// that Unix time.
  bool revise(std::int64_t revision, double changed_at);
  /// Placed to Pending. It counts the attempt and its strike, as the outcome says.
  AttemptRecord end_attempt(const AttemptOutcome& outcome);
  /// Pending to Paused.
  void pause();
  /// Pending to Suspended. The scheduler gives its verdict again when the trial goes on.
  void suspend();
  /// Pending to Cancelled.
  void cancel();
  /// Paused, Suspended or Cancelled to Pending.
  void resume();
  /// Pending to Ended. A script that has `exited` has stopped itself, so a larger `stop` does not reopen it.
  void complete(bool exited);
  void stop_early();
  void fail(std::string error, bool is_infeasible = false);
  /// Paused to Ended, as stopped early.
  void replace();
  /// Ended to Pending, with all of its retries.
  void reopen();

  // What users ask. A review then makes the transitions.

  void set_wish(Wish wish) { record_.wish = wish; }
  /// It voids the scheduler's verdict and any wish. With 0 the trial follows `stop` again.
  void extend_to(std::int64_t iteration);

  // Its history.

  void add_result(const Result& result);
  void amend_result(Progress amended);
  /// A verdict on a result that is dropped is dropped too, unless `verdict_stands`.
  void roll_back_to(Progress target, bool verdict_stands);
  /// Records the scheduler's verdict on its newest result.
  void judge(Verdict verdict);

  // Its losses. A suspected failure may be settled in any phase, since the next attempt does not wait for it.

  void count_preemption() { ++record_.preemptions; }
  void count_failure() { ++record_.failures; }
  void suspect_failure() { ++suspected_failures_; }
  /// If this leaves it no retry, `cause` becomes its error.
  void confirm_failure(const std::string& cause, std::int64_t max_failures);
  void forgive_failure() { --suspected_failures_; }
  /// A failure that has counted proves to have been its worker's.
  void take_back_failure() { record_.failures = std::max<std::int64_t>(record_.failures - 1, 0); }

 private:
  template <class... From>
  void expect(const char* transition) const;
  void enter(Phase phase);
  void end(TrialState as, std::string error);

  TrialRecord record_;
  Phase phase_;
  std::int64_t suspected_failures_ = 0;
  double begun_at_ = 0;  ///< its last attempt under this head
};

}  // namespace ratchet::core

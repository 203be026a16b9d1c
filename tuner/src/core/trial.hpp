#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/scope.hpp"

namespace ratchet::core {

/// One trial's transitions. Each writes the records that it changes, and sends what follows from them.
///
/// trial.cpp has those between attempts, trial_attempt.cpp those of an open attempt, and trial_group.cpp
/// those of its further nodes.
class Trial {
 public:
  /// Writes nothing.
  Trial(Scope& scope, TrialRecord record);

  const TrialRecord& record() const { return record_; }
  TrialId id() const { return record_.id; }
  void write();

  /// Makes whatever transition has become possible. Call it after anything that concerns the trial.
  void settle();

  /// Whether `start` may be called.
  bool ready() const;
  /// It will be ready as soon as its checkpoint is.
  bool recovering() const;
  /// It has nothing to restore, and has never run.
  bool fresh() const { return record_.attempts == 0 && !record_.parent; }

  /// Rolls back to the newest checkpoint and begins an attempt. If `waiting`, another has the slot for now.
  void start(const Berth& berth, bool waiting);

  /// Lets a paused trial run again.
  void resume();
  /// Pauses a pending trial, because the experiment stops.
  void suspend();
  /// Marks a pending trial as cancelled. `resume` takes that back.
  void cancel();
  /// Takes back the end of a failed or completed trial.
  void reopen();

  /// The verdict on a failure that `Blame` held.
  void confirm(AttemptRecord attempt);
  void forgive(AttemptRecord attempt, AttemptEnd end);

  // The open attempt. Except for `recover` and `attempt`, these need one.

  struct Attempt {
    AttemptRecord record;
    std::optional<WorkerId> worker;  ///< none after a restart, until the worker attaches
    std::optional<CheckpointName> restoring;
    std::int64_t decision_at = 0;
    std::int64_t reserved = 0;               ///< of the budget
    bool inherited = false;                  ///< from an earlier head, whose settings it follows
    std::optional<AttemptEnd> handing_back;  ///< paused, notice or cancelled

    /// Set once it is over, while its last checkpoint is awaited.
    struct Closing {
      msg::Ended::How how = msg::Ended::How::notice;
      std::optional<AttemptEnd> lost;  ///< worker_lost or head_lost
      std::string cause;
      bool expected = false;  ///< the worker had a notice, or was evicted
      bool exited = false;
      bool forced = false;  ///< by the head; its worker does not know yet
    };
    std::optional<Closing> closing;

    /// How it ends at `forced_at`, unless it has ended by then.
    std::optional<Closing> ultimatum;
    Seconds forced_at = kForever;

    /// A further node. It only runs: all results and checkpoints are node 0's.
    struct Follower {
      AttemptId id{};
      std::optional<WorkerId> worker;
      std::optional<CheckpointName> restoring;
      bool done = false;
    };
    std::vector<Follower> followers;
  };

  const Attempt* attempt() const { return attempt_.get(); }

  /// Takes up a stored attempt that has no end, or an unconfirmed one.
  void recover(AttemptRecord attempt);
  /// The attempt's worker has opened a new session.
  void attach(WorkerId worker);
  /// Has it saved, and then ends it as `end`. After `patience` it is ended unsaved.
  void hand_back(AttemptEnd end, Seconds patience = kForever);
  /// Those of all its nodes.
  std::vector<WorkerId> workers() const;
  Berth berth() const;

  void on_started(const msg::Started& started);
  void on_results(const msg::Results& batch);
  void on_offer(msg::Offer offer);
  void on_ended(const msg::Ended& ended);
  void on_transfer_failed(const std::string& reason);
  void on_lost(AttemptEnd end, bool expected);

  /// The follower that runs on this worker, if any.
  std::optional<AttemptId> follower_on(WorkerId worker) const;
  /// False unless the follower is this worker's, or nobody's since a restart.
  bool attach_follower(AttemptId follower, WorkerId worker, const msg::HeldAttempt& held);
  void on_follower_started(AttemptId follower);
  void on_follower_ended(const msg::Ended& ended);
  void on_follower_lost(AttemptId follower, AttemptEnd end, bool expected);
  /// After a restart, gives up on the nodes that have not attached.
  void on_absence();

 private:
  using Closing = Attempt::Closing;

  static std::string cause_of(const msg::Ended& ended);

  std::int64_t number() const { return static_cast<std::int64_t>(record_.id); }
  Tally::Entry tally_entry() const;
  void note(Note::Kind kind, const std::string& text, const std::string& worker = {});
  bool out_of_retries() const;
  bool decided_at(const Progress& progress) const;
  bool is_script() const { return scope_.rules.plan.program.script.has_value(); }
  void roll_back();
  void roll_back_to(Progress target);
  void conclude(bool exited = false);
  void end(TrialState state, Ending ending);
  void fail(std::string error, Ending ending);
  void show_failure(const std::string& what, const std::string& cause, const std::string& worker);
  std::string reported_names() const;

  void write_attempt();
  void tell(msg::ToWorker message);
  void begin_running();
  void end_restore();
  void go_back_before(std::int64_t iteration);
  void record_result(const Result& result);
  void write_results(std::vector<Result> results);
  bool judgement_due() const;
  void judge();
  bool extend_lease();
  void close_as(Closing closing);
  void close_attempt();
  void count_strike(const Closing& closing, AttemptId attempt);
  void close_lost(const Closing& closing, AttemptRecord& attempt);
  void close_failed(const Closing& closing, AttemptRecord& attempt, std::vector<WorkerId> workers);
  void close_finished(const Closing& closing, AttemptRecord& attempt);
  void keep(AttemptId attempt, SlotId id, Pool::Slot slot);
  void give_ultimatum(Closing closing, Seconds patience);
  void force(Closing closing);

  using Follower = Attempt::Follower;
  void add_followers();
  void start_followers(const Berth& berth, msg::Start order);
  Follower& follower(AttemptId id);
  void end_restore(Follower& follower);
  void dismiss(Follower& follower);
  bool awaits_followers() const;
  void break_up(Closing closing);

  Scope& scope_;
  TrialRecord record_;
  Tally::Entry tallied_;
  std::unique_ptr<Attempt> attempt_;
  std::int64_t open_cases_ = 0;
};

}  // namespace ratchet::core

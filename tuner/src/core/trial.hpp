#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/scope.hpp"

namespace ratchet::core {

/// One trial's transitions. Each writes the records that it changes, and sends what follows from them.
///
/// trial.cpp has those between attempts, and trial_attempt.cpp those of an open attempt.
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
  void start(SlotId slot, bool waiting);

  /// Lets a paused trial run again.
  void resume();
  /// Pauses a pending trial, because the experiment stops.
  void suspend();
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
    std::int64_t reserved = 0;  ///< of the budget
    bool inherited = false;     ///< from an earlier head, whose settings it follows
    bool handing_back = false;

    /// Set once it is over, while its last checkpoint is awaited.
    struct Closing {
      msg::Ended::How how = msg::Ended::How::notice;
      std::optional<AttemptEnd> lost;  ///< worker_lost or head_lost
      std::string cause;
      bool expected = false;  ///< the worker had a notice, or was evicted
      bool exited = false;
    };
    std::optional<Closing> closing;
  };

  const Attempt* attempt() const { return attempt_.get(); }

  /// Takes up a stored attempt that has no end, or an unconfirmed one.
  void recover(AttemptRecord attempt);
  /// The attempt's worker has opened a new session.
  void attach(WorkerId worker);
  void hand_back();

  void on_started(const msg::Started& started);
  void on_results(const msg::Results& batch);
  void on_offer(msg::Offer offer);
  void on_ended(const msg::Ended& ended);
  void on_transfer_failed(const std::string& reason);
  void on_lost(AttemptEnd end, bool expected);

 private:
  using Closing = Attempt::Closing;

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
  void close_failed(const Closing& closing, AttemptRecord& attempt, std::optional<WorkerId> worker);

  Scope& scope_;
  TrialRecord record_;
  Tally::Entry tallied_;
  std::unique_ptr<Attempt> attempt_;
  std::int64_t open_cases_ = 0;
};

}  // namespace ratchet::core

#pragma once

#include "core/failures.hpp"
#include "core/histories.hpp"
#include "core/repeater.hpp"
#include "core/rules.hpp"
#include "core/trial_table.hpp"

namespace ratchet::core {

/// Makes a trial's transitions between its attempts. Each one saves the trial, and tells the searcher, the
/// scheduler and the user what they need to know.
class Lifecycle {
 public:
  Lifecycle(const Rules& rules, Journal& journal, TrialTable& trials, Histories& histories,
            CheckpointTable& checkpoints, EventLog& events, const SchedulerDriver& scheduler,
            FailurePatterns& patterns, Repeater& repeater)
      : rules_(rules),
        journal_(journal),
        trials_(trials),
        histories_(histories),
        checkpoints_(checkpoints),
        events_(events),
        scheduler_(scheduler),
        patterns_(patterns),
        repeater_(repeater) {}

  Trial& create(const Config& config);
  Trial& create_clone(SchedulerDriver::CloneOrder order);
  Trial& create_repeat(TrialId of);
  Trial& create_added(std::string config);
  /// Adds a stored trial, as it is.
  void take_up(TrialRecord record);
  /// Lets a stored trial go on if this run is to: it was only suspended, or `stop` has grown, or the present
  /// scheduler would never resume it.
  void revive(Trial& trial);

  /// Ends or pauses a pending trial that needs no further attempt for that.
  void settle(Trial& trial);
  TrialTable::Readiness readiness_of(const Trial& trial) const;
  /// Whether it ends or pauses at its newest checkpoint, and has nothing left to upload.
  bool needs_no_attempt(const Trial& trial) const;
  bool is_out_of_retries(const Trial& trial) const;

  /// The trial has finished an attempt, at a stop condition, at a verdict, or because its script has
  /// `exited`.
  void conclude(Trial& trial, bool exited);
  /// Fails the trial with no retry. `what` is the verb of the note, such as "failed".
  void fail(Trial& trial, Ending ending, const char* what, const std::string& cause,
            const std::string& worker);
  /// Ends a paused trial, and orders its clone.
  void replace(const Replacement& replacement);
  /// Makes a paused, suspended or cancelled trial pending. It does nothing to any other.
  void resume(Trial& trial);
  /// Has an ended trial keep only the checkpoints that its rank earns it.
  void retire(const Trial& trial);

  /// Takes back the end of a trial.
  void reopen(Trial& trial);
  /// The experiment stops, so no trial stays pending.
  void suspend_all();
  void cancel_all();

  /// A failure that is not confirmed yet already counts towards a hopeless start.
  void note_suspected_failure(const Trial& trial, const std::string& cause) {
    patterns_.on_failure(trial.id(), cause, false);
  }
  /// The verdicts on a failure that `PendingFailures` has held.
  void confirm_failure(Trial& trial, AttemptRecord attempt);
  void forgive_failure(Trial& trial, AttemptRecord attempt, EndReason reason);
  /// A confirmed failure was its worker's. If that has ended the trial, it goes on.
  void take_back_failure(Trial& trial);

 private:
  void grant_wish(Trial& trial);
  bool is_decided_at(const Trial& trial, const Progress& progress) const;
  void record_end(Trial& trial, Ending ending);
  void note_pause(const Trial& trial);
  void note_missing_metric(const Trial& trial);
  void show_failure(TrialId trial, const std::string& what, const std::string& cause,
                    const std::string& worker);

  const Rules& rules_;
  Journal& journal_;
  TrialTable& trials_;
  Histories& histories_;
  CheckpointTable& checkpoints_;
  EventLog& events_;
  const SchedulerDriver& scheduler_;
  FailurePatterns& patterns_;
  Repeater& repeater_;
};

/// Lists a result's metrics for a message, as in "`accuracy`, `epoch`".
std::string reported_names(const Result& result);

}  // namespace ratchet::core

#pragma once

#include "core/attempt_reports.hpp"
#include "core/attempt_starter.hpp"
#include "core/reviewer.hpp"

namespace ratchet::core {

/// Hands what a worker says, and what happens to it, to the trials that have a node there. It reviews each.
class WorkerEvents {
 public:
  WorkerEvents(const Clock& clock, const Placements& placements, TrialTable& trials, AttemptStarter& starter,
               AttemptReports& reports, Interruptions& interruptions, NodeControl& nodes,
               Lifecycle& lifecycle, PendingFailures& failures, WorkerHealth& health, Reviewer& reviewer)
      : clock_(clock),
        placements_(placements),
        trials_(trials),
        starter_(starter),
        reports_(reports),
        interruptions_(interruptions),
        nodes_(nodes),
        lifecycle_(lifecycle),
        failures_(failures),
        health_(health),
        reviewer_(reviewer) {}

  /// Takes up an attempt that a worker lists in its `Hello`. False if it is no open attempt of this
  /// experiment.
  bool attach(WorkerId worker, const msg::HeldAttempt& held);
  /// Ends the attempts that were given to this worker and that its `Hello` leaves out. Their `Start` was
  /// lost.
  void release_unlisted(WorkerId worker, const msg::Hello& hello);
  /// Returns the trial that the message is about. There is none unless that has this node on this worker.
  std::optional<TrialId> on_message(WorkerId worker, AttemptId token, const msg::ToHead& message);
  void on_heard(WorkerId worker);
  void on_notice(WorkerId worker);
  /// Has its trials saved and handed back.
  void drain(WorkerId worker);
  /// Takes back the failures that trials have had there, and has the others handed back.
  void forgive_sick(WorkerId worker);
  /// Starts again the trials that spent their retries on one machine, before any other could be tried.
  void retry_doubtful();
  /// Call it before the pool forgets the worker.
  void on_lost(WorkerId worker, bool was_expected);
  /// After a restart, gives up on the workers that have not attached.
  void give_up_on_absent();

 private:
  void deliver(Trial& trial, std::size_t rank, WorkerId worker, const msg::ToHead& message);
  void forgive_failures(WorkerId worker, EndReason reason);

  const Clock& clock_;
  const Placements& placements_;
  TrialTable& trials_;
  AttemptStarter& starter_;
  AttemptReports& reports_;
  Interruptions& interruptions_;
  NodeControl& nodes_;
  Lifecycle& lifecycle_;
  PendingFailures& failures_;
  WorkerHealth& health_;
  Reviewer& reviewer_;
};

}  // namespace ratchet::core

#pragma once

#include "core/kept_environments.hpp"
#include "core/lifecycle.hpp"
#include "core/node_control.hpp"
#include "core/worker_health.hpp"

namespace ratchet::core {

/// Takes a closing attempt out of its trial, and carries out what `outcome_of` says.
class AttemptCloser {
 public:
  AttemptCloser(const Rules& rules, const Clock& clock, const Pool& pool, const Placements& placements,
                Journal& journal, TrialTable& trials, CheckpointTable& checkpoints, NodeControl& nodes,
                Lifecycle& lifecycle, PendingFailures& failures, WorkerHealth& health, KeptEnvironments& kept,
                Agenda& agenda)
      : rules_(rules),
        clock_(clock),
        pool_(pool),
        placements_(placements),
        journal_(journal),
        trials_(trials),
        checkpoints_(checkpoints),
        nodes_(nodes),
        lifecycle_(lifecycle),
        failures_(failures),
        health_(health),
        kept_(kept),
        agenda_(agenda) {}

  /// Does nothing yet while the attempt waits for its last checkpoint or for its further nodes.
  void close(Trial& trial, const AttemptEnding& ending);

 private:
  bool is_over(Trial& trial, const AttemptEnding& ending);
  Circumstances circumstances_of(const Trial& trial) const;
  void drop_spent_checkpoint(const Trial& trial, const Attempt& attempt, const AttemptOutcome& outcome);
  void carry_out(const AttemptOutcome& outcome, Trial& trial, const Attempt& attempt, AttemptRecord& record);
  void conclude(Trial& trial, const Attempt& attempt, const AttemptRecord& record);
  void judge_final_failure(const Trial& trial, const Attempt& attempt, AttemptRecord record);
  void count_preemption(Trial& trial, const AttemptRecord& record);
  void keep_environment(const AttemptRecord& record, SlotId id, Pool::Slot slot);

  const Rules& rules_;
  const Clock& clock_;
  const Pool& pool_;
  const Placements& placements_;
  Journal& journal_;
  TrialTable& trials_;
  CheckpointTable& checkpoints_;
  NodeControl& nodes_;
  Lifecycle& lifecycle_;
  PendingFailures& failures_;
  WorkerHealth& health_;
  KeptEnvironments& kept_;
  Agenda& agenda_;
};

}  // namespace ratchet::core

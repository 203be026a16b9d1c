#pragma once

#include "core/histories.hpp"
#include "core/leases.hpp"
#include "core/tokens.hpp"

namespace ratchet::core {

/// Opens attempts: new ones, and those that an earlier head left open.
class AttemptStarter {
 public:
  AttemptStarter(const Rules& rules, const Clock& clock, Tokens& tokens, const Pool& pool,
                 const RevisionRecord& revision, Journal& journal, TrialTable& trials,
                 const CheckpointTable& checkpoints, Histories& histories, Leases& leases, NodeControl& nodes)
      : rules_(rules),
        clock_(clock),
        tokens_(tokens),
        pool_(pool),
        revision_(revision),
        journal_(journal),
        trials_(trials),
        checkpoints_(checkpoints),
        histories_(histories),
        leases_(leases),
        nodes_(nodes) {}

  /// Rolls a ready trial back to its newest checkpoint, and starts it there. If `waits`, another attempt has
  /// the slot for now.
  void start(Trial& trial, const NodeSlots& slots, bool waits);
  /// Takes up a stored attempt that has no end. Its nodes have no workers until those attach.
  void take_up(Trial& trial, AttemptRecord attempt, std::int64_t nodes);
  /// A worker has opened a session, and lists a node of this trial's attempt. If the worker may have it, it
  /// is told again whatever it may have missed.
  bool attach(Trial& trial, WorkerId worker, const msg::HeldAttempt& held);

 private:
  void note_restart(const Trial& trial, std::int64_t reached);

  const Rules& rules_;
  const Clock& clock_;
  Tokens& tokens_;
  const Pool& pool_;
  const RevisionRecord& revision_;
  Journal& journal_;
  TrialTable& trials_;
  const CheckpointTable& checkpoints_;
  Histories& histories_;
  Leases& leases_;
  NodeControl& nodes_;
};

}  // namespace ratchet::core

#pragma once

#include "core/attempt.hpp"
#include "core/checkpoint_table.hpp"
#include "core/placements.hpp"
#include "core/worker_sessions.hpp"

namespace ratchet::core {

/// Gives the nodes of an attempt what they hold outside it, and takes that back: a slot, and the checkpoint
/// that they restore. It is also the way to speak to them.
class NodeControl {
 public:
  NodeControl(const Plan& plan, Pool& pool, Placements& placements, CheckpointTable& checkpoints,
              WorkerSessions& sessions)
      : plan_(plan), pool_(pool), placements_(placements), checkpoints_(checkpoints), sessions_(sessions) {}

  /// Makes its nodes known. None has a slot yet.
  void open(const Attempt& attempt);
  /// Puts each node into its slot.
  void seat(Attempt& attempt, const NodeSlots& slots);
  /// Sends each node its own version of the order, with the trial's newest checkpoint.
  /// `own_stops` take the place of the plan's.
  void start(Attempt& attempt, msg::Start order, const std::optional<Stops>& own_stops);

  /// Keeps the trial's newest checkpoint at hand for the node, until `end_restore`. Returns it, if there is
  /// one.
  std::optional<Contents> begin_restore(Attempt::Node& node, TrialId trial);
  /// Gives a node to a worker that lists it in its `Hello`. False if that worker cannot rightly have it.
  bool attach(Attempt& attempt, WorkerId worker, const msg::HeldAttempt& held);

  /// Sends to the first node's worker, if it has one, once all writes so far are committed.
  void tell(const Attempt& attempt, msg::ToWorker message);
  /// The same, but it does not hurry that commit.
  void tell_eventually(const Attempt& attempt, msg::ToWorker message);

  /// An environment that may be kept needs its slot until the attempt has closed.
  bool may_vacate_early() const { return !plan_.keepable; }
  void end_restore(Attempt::Node& node);
  /// The node gives up its slot, but stays on its worker.
  void vacate(const Attempt::Node& node) { placements_.vacate(node.token); }
  /// Ends a further node.
  void dismiss(Attempt::Node& node);
  /// Forgets its nodes.
  void close(Attempt& attempt);

 private:
  const Plan& plan_;
  Pool& pool_;
  Placements& placements_;
  CheckpointTable& checkpoints_;
  WorkerSessions& sessions_;
};

}  // namespace ratchet::core

#pragma once

#include "core/agenda.hpp"
#include "core/node_control.hpp"
#include "core/trial.hpp"

namespace ratchet::core {

/// How long a placed trial may well take to end its step and save.
Seconds time_to_leave(const Trial& trial);
/// How long a trial's step and its save may take before they are taken for hung, when it has to end.
Seconds patience_with(const Trial& trial);

/// Handles whatever cuts an attempt short from outside: the head wants its slot back, a worker is lost, a
/// checkpoint does not arrive, or one of several nodes ends before the others.
class Interruptions {
 public:
  Interruptions(const Plan& plan, const Clock& clock, const Pool& pool, CheckpointTable& checkpoints,
                NodeControl& nodes, Agenda& agenda)
      : plan_(plan), clock_(clock), pool_(pool), checkpoints_(checkpoints), nodes_(nodes), agenda_(agenda) {}

  /// Has the trial saved, and then ends its attempt for this reason. After `patience` it is ended unsaved.
  void hand_back(Trial& trial, EndReason reason, Seconds patience = kForever);
  /// Asks for the attempt back if a user has stopped or paused its trial.
  void follow_wish(Trial& trial);
  /// Closes the attempt if its deadline has come.
  void enforce_deadline(Trial& trial);

  /// `kind` is one of the losses.
  void on_node_lost(Trial& trial, std::size_t rank, AttemptEnding::Kind kind);
  /// After a restart, gives up on the nodes whose workers have not attached.
  void on_absence(Trial& trial);
  /// The head was stopped for so long, so it has not heard whether the trial has left in time.
  void excuse_pause(Trial& trial, Seconds seconds);
  void on_first_node_ended(Trial& trial);
  void on_further_node_ended(Trial& trial, const msg::Ended& ended);
  void on_transfer_failed(Trial& trial, const std::string& reason);

 private:
  void set_deadline(Trial& trial, AttemptEnding ending, Seconds patience);
  void break_up(Trial& trial, AttemptEnding ending);

  const Plan& plan_;
  const Clock& clock_;
  const Pool& pool_;
  CheckpointTable& checkpoints_;
  NodeControl& nodes_;
  Agenda& agenda_;
};

}  // namespace ratchet::core

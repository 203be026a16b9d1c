#pragma once

#include "core/agenda.hpp"
#include "core/budget.hpp"
#include "core/event_log.hpp"
#include "core/node_control.hpp"
#include "core/rules.hpp"
#include "core/trial_table.hpp"

namespace ratchet::core {

/// Decides how far each placed trial may run. A lease reaches to the scheduler's next decision, as far as the
/// iteration budget allows. There the trial is judged, and it gets a further lease or is told to finish.
class Leases {
 public:
  Leases(const Rules& rules, TrialTable& trials, const Scheduler& scheduler, EventLog& events,
         IterationBudget& budget, const Placements& placements, NodeControl& nodes, Agenda& agenda)
      : rules_(rules),
        trials_(trials),
        scheduler_(scheduler),
        events_(events),
        budget_(budget),
        placements_(placements),
        nodes_(nodes),
        agenda_(agenda) {}

  /// Asks the scheduler at which iteration it wants to judge the trial next.
  void plan_decision(Trial& trial);
  /// Has the newest result judged, if that is due.
  void judge(Trial& trial);
  /// Gives a further lease to an attempt that has used up its own. Returns whether it did.
  bool extend(Trial& trial);
  /// Reserves what is left of a lease that an earlier head gave.
  void honour(Trial& trial);
  /// Returns the unused part of a closing attempt's lease to the budget.
  void release(Attempt& attempt) { budget_.release(attempt.take_reserved(attempt.reserved())); }

 private:
  const Rules& rules_;
  TrialTable& trials_;
  const Scheduler& scheduler_;
  EventLog& events_;
  IterationBudget& budget_;
  const Placements& placements_;
  NodeControl& nodes_;
  Agenda& agenda_;
};

}  // namespace ratchet::core

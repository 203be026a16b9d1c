#pragma once

#include "core/appetite.hpp"
#include "core/checkpoint_table.hpp"
#include "core/event_log.hpp"

namespace ratchet::core {

/// Tells a scheduler that plans what the experiment has to spend, and tells the user what it makes of that.
class Stocktaker {
 public:
  Stocktaker(const Rules& rules, const Clock& clock, const Pool& pool, const TrialTable& trials,
             const Placements& placements, const CheckpointTable& checkpoints, const Appetite& appetite,
             const Scheduler& scheduler, EventLog& events, Journal& journal)
      : rules_(rules),
        clock_(clock),
        pool_(pool),
        trials_(trials),
        placements_(placements),
        checkpoints_(checkpoints),
        appetite_(appetite),
        scheduler_(scheduler),
        events_(events),
        journal_(journal) {}

  /// An attempt has ended well, after so long outside its steps.
  void on_ended(Seconds overhead);
  /// `money_lasts` is how long `budget.cost` will. Returns when to call it again.
  Seconds review(bool cannot_save, Seconds money_lasts);

  /// What was last said of the scheduler's choices. They are announced again only when they change.
  const std::string& announced() const { return said_; }
  void take_as_announced(std::string choices) { said_ = std::move(choices); }

 private:
  bool saves(bool cannot_save);
  void weigh_time(Means& means, Seconds left) const;

  const Rules& rules_;
  const Clock& clock_;
  const Pool& pool_;
  const TrialTable& trials_;
  const Placements& placements_;
  const CheckpointTable& checkpoints_;
  const Appetite& appetite_;
  const Scheduler& scheduler_;
  EventLog& events_;
  Journal& journal_;

  std::optional<Means> told_;
  Seconds review_at_ = 0;
  Seconds overhead_ = 0;  ///< of the latest attempts
  std::int64_t attempts_ = 0;
  bool has_saved_ = false;
  std::string said_;
  int times_said_ = 0;
};

}  // namespace ratchet::core

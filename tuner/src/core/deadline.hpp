#pragma once

#include "core/appetite.hpp"
#include "core/checkpoint_table.hpp"
#include "core/forecast.hpp"
#include "core/supply.hpp"
#include "scaling/orders.hpp"

namespace ratchet::core {

/// Holds an experiment's forecast against its `deadline`. docs/fleets.md has the rule.
class Deadline {
 public:
  Deadline(const Rules& rules, const Clock& clock, const Pool& pool, const TrialTable& trials,
           const Placements& placements, const CheckpointTable& checkpoints, const IterationBudget& budget,
           const Appetite& appetite, const Scheduler& scheduler, Journal& journal)
      : rules_(rules),
        clock_(clock),
        pool_(pool),
        trials_(trials),
        placements_(placements),
        checkpoints_(checkpoints),
        budget_(budget),
        appetite_(appetite),
        scheduler_(scheduler),
        journal_(journal) {}

  /// The provider's workers are shared among so many experiments. Returns when to call it again.
  Seconds review(const Supply& supply, std::int64_t sharers);
  /// Whether it can still be kept, but not if this late leader is trained to its end. Ask before `review`.
  bool is_too_near_for(const Trial& paused);
  void on_finished();
  scaling::Urgency urgency() const { return urgency_; }

 private:
  enum class Outlook { cautious, hopeful };

  /// What the trials so far show.
  struct Experience {
    double timed = 0;  ///< trials with results
    Seconds step_sum = 0;
    double step_squares = 0;
    Seconds slowest_step = 0;
    Seconds trained = 0;
    double done = 0;  ///< trials that are not expected to train any more
    double done_iterations = 0;
    double longest_completed = 0;
  };

  Seconds time_left() const;
  bool trains_on(const TrialRecord& trial) const;
  Experience experience() const;
  Seconds time_in_step(const Trial& trial) const;
  double last_iteration(const Experience& seen) const;
  std::optional<WorkLeft> work_left(const Experience& seen, Outlook outlook) const;
  void measure_overhead(const Experience& seen);
  std::int64_t slots(const Supply& supply, std::int64_t sharers, bool steady_only) const;
  Seconds with_setback(Seconds needed, Seconds step) const;
  void judge(const WorkLeft& work, std::int64_t slots);
  void note_if_missed();
  void warn_if_hopeless(Seconds least);

  const Rules& rules_;
  const Clock& clock_;
  const Pool& pool_;
  const TrialTable& trials_;
  const Placements& placements_;
  const CheckpointTable& checkpoints_;
  const IterationBudget& budget_;
  const Appetite& appetite_;
  const Scheduler& scheduler_;
  Journal& journal_;

  scaling::Urgency urgency_ = scaling::Urgency::none;
  Seconds review_at_ = 0;
  Seconds change_over_ = 1;
  bool is_run_for_leaders_ = false;  ///< it had finished, but for those that the deadline left paused
  Seconds counted_at_ = clock_.now;
  std::int64_t slots_in_use_ = 0;
  Seconds slot_seconds_ = 0;               ///< that its trials have held under this head
  std::optional<Seconds> trained_before_;  ///< this head
  double overhead_ = 1;                    ///< slot time for each second of steps that was kept
};

}  // namespace ratchet::core

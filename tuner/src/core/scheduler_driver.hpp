#pragma once

#include <functional>
#include <map>
#include <set>

#include <ratchet/scheduler.hpp>

#include "core/journal.hpp"

namespace ratchet::core {

/// Holds an experiment's scheduler, and makes every call that changes it.
///
/// On a restart it repeats the stored calls, and the stored answers stand. The scheduler or its rules may
/// have changed, so that it answers otherwise now. If it would hold back a trial that went on, it is told
/// that it was overruled. If it would not pause a trial that was paused, it never hears of that pause, and
/// `holds` says so.
class SchedulerDriver {
 public:
  using Factory = std::function<std::unique_ptr<Scheduler>()>;

  /// A decision to clone that has not been carried out yet.
  struct CloneOrder {
    TrialId replaced{};
    TrialId parent{};
    std::string config;  ///< JSON
  };

  SchedulerDriver(const Factory& factory, const Space& space, bool may_have_changed, const Stored& stored,
                  Journal& journal);

  const Scheduler& scheduler() const { return *scheduler_; }
  /// Whether the scheduler knows that this trial is paused, so that it may resume it.
  bool holds(TrialId trial) const {
    return scheduler_->pauses() && !dissents_.contains(trial) && !unseen_.contains(trial);
  }

  /// Has a report judged, and fills in the answer. Unless `may_clone`, a decision to clone only stops the
  /// trial. So does one for a trial that has been replaced before.
  void judge(Event& report, bool may_clone);
  /// For every other event. `trial` is needed for `start` and `clone`.
  void tell(const Event& event, const TrialRecord* trial);

  const std::vector<CloneOrder>& clone_orders() const { return clone_orders_; }

 private:
  bool load(const Factory& factory, const Snapshot& snapshot);
  bool is_unseen(const Event& event) const { return event.has_trial() && unseen_.contains(event.trial); }
  Report told(const Event& report) const;
  void repeat_report(const Event& report);
  void call(const Event& event, const TrialRecord* trial);
  void track_clones(const Event& event);
  void check_clone(const Event& event) const;
  void save_if_due(std::int64_t order);

  Journal& journal_;
  std::unique_ptr<Scheduler> scheduler_;
  Space space_;
  ConfigRules rules_;
  std::int64_t saved_order_ = 0;
  std::int64_t trials_ = 0;  ///< that have started
  /// The scheduler's own answers for the trials that it would not have paused.
  std::map<TrialId, Decision::Action> dissents_;
  std::vector<CloneOrder> clone_orders_;
  std::set<TrialId> replaced_;
  /// The scheduler hears nothing of repeats, nor of trials of older code, against which new results are not
  /// to be held.
  std::set<TrialId> unseen_;
  std::set<TrialId> forgotten_;
};

}  // namespace ratchet::core

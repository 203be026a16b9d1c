#pragma once

#include "core/scheduler_driver.hpp"
#include "core/searcher_driver.hpp"
#include "core/stagnation.hpp"

namespace ratchet::core {

/// The one way to tell the searcher and the scheduler anything. It puts all events in one order, and stores
/// each in the transaction that has its cause. The scheduler hears of an event at once, and the searcher with
/// its next question.
class EventLog {
 public:
  EventLog(const Stored& stored, Journal& journal, SchedulerDriver& scheduler, SearcherDriver& searcher,
           Stagnation& stagnation);

  /// Returns the scheduler's verdict. See `SchedulerDriver::judge`.
  Verdict report(const Report& report, bool may_clone);
  void rollback(TrialId trial, std::int64_t iteration);
  void end(const Outcome& outcome);
  /// `reached` is what its outcome would be if it ended here.
  void pause(const Outcome& reached);
  void resume(TrialId trial);
  void means(const Means& means);
  void replace(const Replacement& replacement);
  /// For a trial that the searcher did not suggest.
  void adopt(const TrialRecord& trial);
  void clone(const TrialRecord& clone, TrialId replaced);
  void repeat(const TrialRecord& repeat);

  /// See `SearcherDriver::ask`.
  void ask(TrialId first, std::int64_t count, std::int64_t advice_spacing = 1);
  /// The caller must make a trial of each config, in order, in the same transaction.
  void on_answer(const Answer& answer);

 private:
  void record(Event event, const TrialRecord* trial = nullptr);

  Journal& journal_;
  SchedulerDriver& scheduler_;
  SearcherDriver& searcher_;
  Stagnation& stagnation_;
  std::int64_t order_;
};

}  // namespace ratchet::core

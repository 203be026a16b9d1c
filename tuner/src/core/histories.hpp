#pragma once

#include <map>

#include "core/agenda.hpp"
#include "core/budget.hpp"
#include "core/checkpoint_table.hpp"
#include "core/event_log.hpp"
#include "core/trial.hpp"

namespace ratchet::core {

/// Makes every change to a trial's history: results, rollbacks, and the part that a clone inherits. The
/// stored results, the iteration budget, the searcher and the scheduler follow each change. The caller saves
/// the trial.
class Histories {
 public:
  /// `losses` are given for scripts, which alone may go back to an iteration that has no checkpoint.
  Histories(std::optional<std::map<TrialId, LossHistory>> losses, Journal& journal, IterationBudget& budget,
            CheckpointTable& checkpoints, EventLog& events, Agenda& agenda)
      : losses_(std::move(losses)),
        journal_(journal),
        budget_(budget),
        checkpoints_(checkpoints),
        events_(events),
        agenda_(agenda) {}

  /// Counts the history of a stored trial.
  void take_up(const TrialRecord& record);

  /// The result counts from now on. The caller passes it to `store` before the trial is next rolled back.
  void add(Trial& trial, const Result& result);
  void store(TrialId trial, std::vector<Result> results);
  /// Gives the trial's newest result, which is stored, the metrics of `amendment`.
  void amend(Trial& trial, const Result& amendment);
  void withdraw_checkpoints(TrialId trial, const msg::Withdrawal& withdrawal) {
    agenda_.add(checkpoints_.withdraw(trial, withdrawal));
  }

  /// Goes back to the newest checkpoint, or to the beginning if there is none.
  void roll_back(Trial& trial);
  /// A script has reported this iteration again, so the results and checkpoints from there on are void.
  void go_back_before(Trial& trial, std::int64_t iteration);
  /// Gives a new clone the history and a copy of its parent's newest published checkpoint, if there is one.
  void inherit(TrialRecord& clone, const Trial& parent);
  /// A script's worker has not seen the whole history, so the head works out the losses of its checkpoints.
  void correct_losses(TrialId trial, Progress& progress);

 private:
  void roll_back_to(Trial& trial, Progress target, bool verdict_stands);

  std::optional<std::map<TrialId, LossHistory>> losses_;
  Journal& journal_;
  IterationBudget& budget_;
  CheckpointTable& checkpoints_;
  EventLog& events_;
  Agenda& agenda_;
};

/// The iterations of a trial's history that count against `budget.iterations`.
inline std::int64_t own_iterations(const TrialRecord& record) {
  return record.progress.iteration() - record.inherited;
}

}  // namespace ratchet::core

#pragma once

#include <deque>
#include <set>

#include "core/journal.hpp"
#include "core/trial.hpp"
#include "core/trial_totals.hpp"

namespace ratchet::core {

/// Owns an experiment's trials. Whoever changes one saves it here, which keeps the store and the totals
/// right.
class TrialTable {
 public:
  /// Where a trial stands in the line for slots.
  enum class Readiness {
    none,
    recovering,  ///< it will be ready once its newest checkpoint can be handed to a worker
    ready,
  };

  /// With `repeats` a config wins by its mean, so the best result of any trial may have to supply the model.
  TrialTable(const Objective& objective, Journal& journal, bool repeats = false)
      : objective_(objective), journal_(journal), repeats_(repeats) {}

  /// Its id must be `size()`. It is not saved.
  Trial& add(TrialRecord record);
  void save(const Trial& trial);
  void save_attempt(const AttemptRecord& attempt);
  void forget_attempt(const AttemptRecord& attempt);
  void set_readiness(TrialId trial, Readiness readiness);

  std::int64_t size() const { return std::ssize(trials_); }
  /// See `TrialRecord::is_sample`.
  std::int64_t samples() const { return samples_; }
  Trial& at(TrialId id) { return trials_.at(static_cast<std::size_t>(id)); }
  const Trial& at(TrialId id) const { return trials_.at(static_cast<std::size_t>(id)); }
  auto begin() { return trials_.begin(); }
  auto end() { return trials_.end(); }
  auto begin() const { return trials_.begin(); }
  auto end() const { return trials_.end(); }

  const TrialTotals& totals() const { return totals_; }
  const Score& score_of(TrialId id) const { return counted_.at(static_cast<std::size_t>(id)).score; }
  /// Up to `limit` trials with an eligible score, the best first. It walks all trials.
  std::vector<TrialId> ranking(std::int64_t limit) const;
  /// A result that does not beat this can never be the experiment's best, so it need not be saved. It is
  /// the best score of an ended trial, since any other may yet prove infeasible.
  const Score& score_to_beat() const { return bar_; }

  /// The oldest comes first, so a trial that lost its worker is placed before new ones.
  const std::set<TrialId>& ready() const { return ready_; }
  /// Counts the trials that are ready or recovering.
  std::int64_t in_line() const { return std::ssize(ready_) + std::ssize(recovering_); }

 private:
  TrialTotals::Entry entry_of(const TrialRecord& record) const;
  void raise_bar(const TrialTotals::Entry& entry);

  const Objective& objective_;
  Journal& journal_;
  bool repeats_;
  std::deque<Trial> trials_;
  std::vector<TrialTotals::Entry> counted_;  ///< what `totals_` holds of each trial
  TrialTotals totals_;
  Score bar_;
  std::int64_t samples_ = 0;
  std::set<TrialId> ready_;
  std::set<TrialId> recovering_;
};

}  // namespace ratchet::core

#pragma once

#include <optional>
#include <string>
#include <vector>

#include <ratchet/repeats.hpp>

#include "core/rules.hpp"
#include "core/trial_totals.hpp"

namespace ratchet::core {

/// What code outside the core may know of a running experiment. Nothing can be changed through it.
class ExperimentView {
 public:
  /// A trial's open attempt.
  struct Placement {
    TrialId trial{};
    AttemptId attempt{};
    std::string worker_name;
    std::optional<WorkerId> worker;  ///< of its first node, if that is attached
    std::vector<WorkerId> workers;   ///< of all its nodes
    bool is_training = false;        ///< a runner has taken it, and it is not closing
  };

  virtual ~ExperimentView() = default;

  ExperimentId id() const { return rules().plan.experiment; }
  virtual const Rules& rules() const = 0;
  virtual const ExperimentRecord& record() const = 0;
  virtual Seconds elapsed() const = 0;
  /// Its last state is committed, and it acts on nothing more.
  virtual bool is_over() const = 0;
  /// Whether this run has placed any trial.
  virtual bool has_worked() const = 0;
  /// Whether no new config will come, since the space or the patience is used up.
  virtual bool is_search_over() const = 0;
  virtual std::int64_t iterations_spent() const = 0;
  /// What its machines have cost, which may be ahead of its record.
  virtual double money() const = 0;
  virtual const Payments& unrecorded_payments() const = 0;
  virtual std::int64_t worker_count() const = 0;

  virtual std::int64_t trial_count() const = 0;
  /// See `TrialRecord::is_sample`.
  virtual std::int64_t sample_count() const = 0;
  virtual const TrialTotals& totals() const = 0;
  /// Up to `limit` trials with an eligible score, the best first.
  virtual std::vector<TrialId> ranking(std::int64_t limit) const = 0;
  virtual const Score& score_of(TrialId id) const = 0;
  /// Empty without repeats.
  virtual std::vector<Evidence> evidence() const = 0;
  virtual const TrialRecord& trial(TrialId id) const = 0;
  virtual std::optional<std::int64_t> checkpoint_iteration(TrialId id) const = 0;
  /// Whether a request waits for `HeadCore::reopen`, and all else of the experiment is committed.
  virtual bool awaits_reopening() const = 0;

  virtual const std::set<TrialId>& placed_trials() const = 0;
  /// The trial must be placed.
  virtual Placement placement(TrialId id) const = 0;
};

}  // namespace ratchet::core

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <ratchet/config.hpp>
#include <ratchet/criteria.hpp>

namespace ratchet {

/// Trials count from 0.
enum class TrialId : std::int64_t {};

/// A trial's objective at one of the scheduler's decision points.
///
/// Searchers and schedulers always minimise: a loss is the objective, negated under `mode: max`. An objective
/// that is not finite is a loss of +infinity. A loss is never NaN.
struct Report {
  TrialId trial{};
  std::int64_t iteration = 0;
  double loss = 0;  ///< at this iteration
  /// The lowest up to this iteration. With limits, the lowest within them, or else that of the nearest
  /// result.
  double best_loss = 0;
  Criteria criteria;       ///< of the result that has `loss`
  Criteria best_criteria;  ///< of the one that has `best_loss`
};

enum class Ending { completed, early_stopped, failed, infeasible, cancelled };

struct Outcome {
  TrialId trial{};
  Ending ending = Ending::completed;
  std::int64_t iteration = 0;
  double loss = 0;  ///< the trial's best or last, as the experiment's `score` says; +infinity if it has none
  Criteria criteria;  ///< of the result that has `loss`
};

/// What searchers and schedulers have in common: they learn from events, do no I/O and read no clock, so the
/// same calls always lead to the same answers. Calls come one at a time, but not always on the same thread.
class TrialObserver {
 public:
  virtual ~TrialObserver() = default;

  /// A trial was created; it comes once, before every other event of that trial.
  virtual void on_start(TrialId /*trial*/, const Config& /*config*/) {}

  /// The trial goes on from `iteration`: its later reports are void, and so is its outcome if it had ended.
  virtual void on_rollback(TrialId /*trial*/, std::int64_t /*iteration*/) {}

  virtual void on_end(const Outcome& /*outcome*/) {}

  /// A snapshot, with a version and the random generator. It only makes a restart quicker: a restarted head
  /// loads the snapshot and repeats the calls since, or, if it is empty, repeats all calls.
  virtual std::string save() const { return {}; }

  /// Called on a new object. Throws if it cannot use the snapshot.
  virtual void load(std::string_view /*snapshot*/) {}
};

}  // namespace ratchet

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <ratchet/criteria.hpp>

#include "messages/ids.hpp"

namespace ratchet {

/// What one step reported.
///
/// A *loss* is the objective turned so that lower is better: negated under `mode: max`, and +infinity if the
/// objective is not finite or absurdly large. It is never NaN.
struct Result {
  std::int64_t iteration = 0;
  std::string metrics;         ///< the trainable's own, as `Metrics::to_json` writes them
  std::optional<double> loss;  ///< none if the result leaves the objective out
  Seconds seconds = 0;         ///< time_this_iter_s
  Seconds total_seconds = 0;   ///< time_total_s
  double timestamp = 0;        ///< Unix time
  /// On its way to the head: it is the result before it again, with further metrics that a script gave later.
  bool amends = false;
  Criteria criteria;  ///< empty if there is no `loss`

  bool operator==(const Result&) const = default;
};

/// A summary of a trial's history up to some iteration: all that is needed to go on from there.
struct Progress {
  Result last;                      ///< iteration 0, with empty metrics, before the first step
  std::optional<double> last_loss;  ///< of the newest result that has the objective
  /// Of the best eligible result. While none is eligible, it is that of the one nearest to the limits.
  std::optional<double> best_loss;
  std::int64_t best_iteration = 0;  ///< the first at which `best_loss` was reached
  Criteria last_criteria;           ///< of the results that have those two losses
  Criteria best_criteria;
  /// The last iteration that was the best so far, in all or by any one criterion.
  std::int64_t gained_at = 0;
  Criteria lows;  ///< with criteria: the lowest so far of every loss, the first too, and of the violation

  std::int64_t iteration() const { return last.iteration; }

  bool operator==(const Progress&) const = default;
};

}  // namespace ratchet

#pragma once

#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "script/observer.hpp"

namespace ratchet::script {

/// Decides which snapshots go to the worker as checkpoints, in which order, and which must be taken back.
class Offers {
 public:
  struct Offer {
    std::int64_t result = 0;
    SnapshotId snapshot = 0;
    bool mid_step = false;                 ///< it serves to go on from, but is not that result's model
    std::optional<Evidence::Match> match;  ///< none if it is the folder as the script left it
  };

  explicit Offers(Observer& observer) : observer_(observer) {}

  /// Works out what is due from the last review. No result after `up_to` is offered.
  void plan(std::int64_t up_to);
  /// Adds a snapshot that is later than any other. A whole one takes the place of that result's earlier one.
  void add_last(Offer offer);

  bool has_due() const { return !due_.empty(); }
  Offer take();
  /// The iteration from which the offers so far are void. The worker must hear of it before the next offer.
  std::optional<std::int64_t> take_withdrawal() { return std::exchange(withdrawn_from_, std::nullopt); }
  bool must_withdraw() const { return withdrawn_from_.has_value(); }

  /// Whether this result has a checkpoint, offered or due.
  bool covers(std::int64_t result) const;
  /// The snapshot of the newest checkpoint, offered or due; 0 if there is none.
  SnapshotId newest_snapshot() const;
  /// Whether the best of the first `up_to` results has a checkpoint on one side, but the side is not known.
  bool leaves_best_in_doubt(std::int64_t up_to) const;

 private:
  struct Given {
    Offer offer;
    std::int64_t iteration = 0;
  };

  void withdraw(std::vector<Given>::iterator first);
  void tidy(std::int64_t up_to);
  /// Of the results that have such a match, the best one, or with several objectives the front.
  std::set<std::int64_t> best_with(std::optional<Evidence::Match> Evidence::Candidate::*match,
                                   std::int64_t up_to) const;

  Observer& observer_;
  std::vector<Given> given_;  ///< the recent ones, and of older ones the first that rests on each ground
  std::deque<Offer> due_;
  std::optional<std::int64_t> withdrawn_from_;
};

}  // namespace ratchet::script

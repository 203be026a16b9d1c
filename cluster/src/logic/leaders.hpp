#pragma once

#include "messages/front.hpp"
#include "messages/objective.hpp"

namespace ratchet::logic {

/// What a worker knows of the results whose models the experiment must keep: the best one, or with several
/// objectives the front.
class Leaders {
 public:
  const Score& best() const { return best_; }

  /// Takes the head's word on the other trials. `progress` is this trial's.
  void hear(const Score& best, const std::vector<Losses>& front, const Progress& progress) {
    best_ = best;
    best_.improve_to(Score::best_of(progress));
    for (const Losses& losses : front) front_.offer(losses);
  }

  /// Returns whether the result has become a leader.
  bool add(const Score& score) {
    return is_tradeoff(score) ? front_.offer(score.losses()) : best_.improve_to(score);
  }

  /// Whether an earlier result is still a leader, given the `newest` one.
  bool includes(const Score& earlier, const Score& newest) const {
    return is_tradeoff(earlier) ? front_.has(earlier.losses())
                                : earlier.beats(newest) && !best_.beats(earlier);
  }

 private:
  static bool is_tradeoff(const Score& score) { return !score.criteria.further_losses().empty(); }

  Score best_;
  Front<int> front_;
};

}  // namespace ratchet::logic

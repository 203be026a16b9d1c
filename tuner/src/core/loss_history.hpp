#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "messages/objective.hpp"

namespace ratchet::core {

/// The objective at each iteration of a script's trial. A script may go back to any iteration, and not only
/// to one with a checkpoint, so its `Progress` there has to be worked out again.
class LossHistory {
 public:
  void add(std::int64_t iteration, double loss) {
    const bool best = points_.empty() || Score{loss}.beats({points_[points_.back().best].loss});
    points_.push_back({iteration, loss, best ? points_.size() : points_.back().best});
  }

  void drop_after(std::int64_t iteration) { points_.resize(count_up_to(iteration)); }

  /// Sets the losses that sum up the history, as of `progress`'s iteration.
  void sum_up(Progress& progress) const {
    progress = {progress.last};
    const std::size_t count = count_up_to(progress.iteration());
    if (count == 0) return;
    const Point& best = points_[points_[count - 1].best];
    progress.last_loss = points_[count - 1].loss;
    progress.best_loss = best.loss;
    progress.best_iteration = best.iteration;
  }

 private:
  struct Point {
    std::int64_t iteration = 0;
    double loss = 0;
    std::size_t best = 0;  ///< the index of the best point up to this one
  };

  std::size_t count_up_to(std::int64_t iteration) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(points_, iteration, {}, &Point::iteration) -
                                    points_.begin());
  }

  std::vector<Point> points_;
};

}  // namespace ratchet::core

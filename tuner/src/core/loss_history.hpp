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
  void add(std::int64_t iteration, double loss, const Criteria& criteria = {}) {
    Progress progress{{.iteration = iteration}};
    sum_up(progress);
    advance(progress, {.iteration = iteration, .loss = loss, .criteria = criteria});
    const std::size_t best = progress.best_iteration == iteration ? points_.size() : points_.back().best;
    points_.push_back({iteration, loss, criteria, best, progress.gained_at, progress.lows});
  }

  void drop_after(std::int64_t iteration) { points_.resize(count_up_to(iteration)); }

  /// Sets the losses that sum up the history, as of `progress`'s iteration.
  void sum_up(Progress& progress) const {
    progress = {progress.last};
    const std::size_t count = count_up_to(progress.iteration());
    if (count == 0) return;
    const Point& last = points_[count - 1];
    const Point& best = points_[last.best];
    if (last.iteration == progress.iteration() && progress.last.loss) progress.last.criteria = last.criteria;
    progress = {progress.last, last.loss,     best.loss,      best.iteration,
                last.criteria, best.criteria, last.gained_at, last.lows};
  }

 private:
  struct Point {
    std::int64_t iteration = 0;
    double loss = 0;
    Criteria criteria;
    // These sum up the history up to this point.
    std::size_t best = 0;  ///< an index
    std::int64_t gained_at = 0;
    Criteria lows;
  };

  std::size_t count_up_to(std::int64_t iteration) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(points_, iteration, {}, &Point::iteration) -
                                    points_.begin());
  }

  std::vector<Point> points_;
};

}  // namespace ratchet::core

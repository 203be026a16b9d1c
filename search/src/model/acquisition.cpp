#include "model/acquisition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gp/improvement.hpp"
#include "gp/minimise.hpp"

namespace ratchet::search {
namespace {

constexpr double kWorthless = -std::numeric_limits<double>::infinity();
constexpr int kMostMoves = 4;
constexpr int kMostAlternatives = 16;

struct Scored {
  Point point;
  double score = kWorthless;
};

class Acquisition {
 public:
  Acquisition(const Layout& layout, const History& history, const Surrogate& surrogate, Random& random)
      : layout_(&layout), history_(&history), surrogate_(&surrogate), random_(&random) {
    const gp::Index count = surrogate.lengths().size();
    box_ = {gp::VectorXd::Zero(count), gp::VectorXd::Ones(count)};
  }

  /// Best first; tried ones are worthless.
  std::vector<Scored> score(std::vector<Point> points) const {
    gp::MatrixXd features(points.size(), layout_->varying().size());
    for (gp::Index row = 0; row < features.rows(); ++row)
      features.row(row) = features_of(*layout_, points[row]);
    const std::vector<gp::Normal> predictions = surrogate_->process().predict(features);
    std::vector<Scored> scored;
    for (std::size_t row = 0; row < points.size(); ++row) {
      const double score = history_->tried(points[row]) ? kWorthless : improvement(predictions[row]).value;
      scored.push_back({std::move(points[row]), score});
    }
    std::ranges::stable_sort(scored, std::greater{}, &Scored::score);
    return scored;
  }

  std::vector<Point> anywhere(int count) const {
    std::vector<Point> points;
    while (std::ssize(points) < count) points.push_back(layout_->draw(*random_));
    return points;
  }

  /// At all scales, since the leaders' peak is often too narrow for uniform draws to hit.
  std::vector<Point> near_leaders(int count) const {
    const auto& leaders = surrogate_->leaders();
    std::vector<Point> points;
    while (std::ssize(points) < count) {
      const std::size_t leader = points.size() % 2 == 0 ? 0 : random_->below(leaders.size());
      points.push_back(jiggled(*leaders[leader], 0.3 * std::exp(-4 * random_->uniform())));
    }
    return points;
  }

  /// Alternates gradient steps in the numbers with single moves of ints and choices.
  Scored climb(Scored best) const {
    for (int move = 0; move < kMostMoves; ++move) {
      Scored slid = score({slide(best.point)}).front();
      std::vector<Point> around =
          neighbours(slid.score > best.score || slid.score == kWorthless ? slid.point : best.point);
      if (slid.score > best.score) best = std::move(slid);
      if (around.empty()) break;
      Scored moved = score(std::move(around)).front();
      if (moved.score <= best.score) break;
      best = std::move(moved);
    }
    return best;
  }

 private:
  gp::LogImprovement improvement(const gp::Normal& prediction) const {
    return gp::log_improvement(prediction.mean, prediction.deviation, surrogate_->target());
  }

  Point jiggled(Point point, double scale) const {
    const auto& varying = layout_->varying();
    const double share = std::min(1.0, 20.0 / static_cast<double>(varying.size()));
    for (gp::Index feature = 0; feature < std::ssize(varying); ++feature) {
      const Axis& axis = layout_->axis(varying[feature]);
      double& coordinate = point[varying[feature]];
      if (absent(coordinate) || random_->uniform() > share) continue;
      if (axis.categorical()) {
        if (random_->uniform() < scale + 0.1) coordinate = kAbsent;
      } else {
        const double step = scale * std::min(surrogate_->lengths()[feature], 2.0) * random_->normal();
        coordinate = axis.from_unit(
            std::clamp(axis.to_unit(coordinate) + step, box_.low[feature], box_.high[feature]));
      }
    }
    layout_->settle(point, *random_);
    return point;
  }

  /// Follows the gradient as if ints were continuous, then rounds them.
  Point slide(Point point) const {
    const auto& varying = layout_->varying();
    std::vector<gp::Index> free;
    for (gp::Index feature = 0; feature < std::ssize(varying); ++feature) {
      if (!absent(point[varying[feature]]) && !layout_->axis(varying[feature]).categorical())
        free.push_back(feature);
    }
    if (free.empty()) return point;
    gp::VectorXd features = features_of(*layout_, point);
    // The first step has length 1, which should be a small part of a length scale.
    const gp::ArrayXd unit = 0.1 * surrogate_->lengths()(free).min(2.0);
    const auto objective = [&](const gp::VectorXd& x, gp::VectorXd& gradient) {
      features(free) = x.array() * unit;
      const gp::Sloped prediction = surrogate_->process().predict_with_slopes(features);
      const gp::LogImprovement gain = improvement(prediction.value);
      gradient = -unit *
                 (gain.by_mean * prediction.mean_by(free) + gain.by_deviation * prediction.deviation_by(free))
                     .array();
      return -gain.value;
    };
    const gp::Box box{box_.low(free).array() / unit, box_.high(free).array() / unit};
    const gp::ArrayXd end =
        gp::minimise(objective, features(free).array() / unit, box, {30, 0.002}).array() * unit;
    for (gp::Index i = 0; i < end.size(); ++i) {
      const std::size_t index = varying[free[i]];
      point[index] = layout_->axis(index).from_unit(end[i]);
    }
    layout_->settle(point, *random_);
    return point;
  }

  std::vector<Point> neighbours(const Point& point) const {
    std::vector<Point> points;
    for (const std::size_t index : layout_->varying()) {
      const Axis& axis = layout_->axis(index);
      if (absent(point[index]) || axis.continuous()) continue;
      const auto add = [&](double coordinate) {
        if (coordinate < 0 || coordinate >= axis.levels() || coordinate == point[index]) return;
        points.emplace_back(point)[index] = coordinate;
        layout_->settle(points.back(), *random_);
      };
      if (!axis.categorical()) {
        add(point[index] - 1);
        add(point[index] + 1);
        continue;
      }
      for (int i = 0; i < kMostAlternatives; ++i) {
        add(axis.levels() <= kMostAlternatives ? i : axis.from_unit(random_->uniform()));
      }
    }
    return points;
  }

  const Layout* layout_;
  const History* history_;
  const Surrogate* surrogate_;
  Random* random_;
  gp::Box box_;
};

}  // namespace

std::optional<Point> most_promising(const Layout& layout, const History& history, const Surrogate& surrogate,
                                    Thoroughness thoroughness, Random& random) {
  const Acquisition acquisition(layout, history, surrogate, random);
  Scored best;
  const auto search = [&](std::vector<Point> points) {
    std::vector<Scored> scored = acquisition.score(std::move(points));
    for (int i = 0; i < thoroughness.climbs; ++i) scored[i] = acquisition.climb(std::move(scored[i]));
    Scored& top = *std::ranges::max_element(scored, {}, &Scored::score);
    if (top.score > best.score) best = std::move(top);
  };
  search(acquisition.near_leaders(thoroughness.candidates / 2));
  search(acquisition.anywhere(thoroughness.candidates / 2));
  return best.score > kWorthless ? std::optional(std::move(best.point)) : std::nullopt;
}

}  // namespace ratchet::search

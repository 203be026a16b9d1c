#include "model/acquisition.hpp"

#include <algorithm>
#include <cmath>

#include "model/moves.hpp"

namespace ratchet::search {
namespace {

constexpr std::ptrdiff_t kLeaders = 4;
constexpr int kMostMoves = 4;
constexpr gp::Effort kSlide{30, 0.002};

/// With early stopping a poor guess is dropped at the first rung, for a small part of what a good one is
/// worth.
struct Daring {
  double boldness = 0;  ///< doubt counts so many times over
  double local_share = 0;
  double widest_local_radius = 0;
};
constexpr Daring kUsual{2.5, 0.75, 0.4};
/// If that rung is the first iteration. Where near configs have near results, some still refine the best one.
constexpr Daring kBold{12, 0.9, 0.7};
constexpr double kBoldShare = 0.8;
constexpr double kLittleNoise = 0.05;

}  // namespace

Acquisition::Acquisition(const Layout& layout, const History& history, const Surrogate& surrogate,
                         Random& random)
    : layout_(&layout),
      history_(&history),
      surrogate_(&surrogate),
      random_(&random),
      leaders_(surrogate.ranking().begin(),
               surrogate.ranking().begin() + std::min(kLeaders, std::ssize(surrogate.ranking()))),
      box_{gp::VectorXd::Zero(surrogate.lengths().size()), gp::VectorXd::Ones(surrogate.lengths().size())} {}

void Acquisition::confine_to(const Rated& centre, double radius) {
  const gp::ArrayXd features = features_of(*layout_, *centre.point);
  const gp::ArrayXd radii = radius * surrogate_->lengths() / std::exp(surrogate_->lengths().log().mean());
  box_ = {(features - radii).max(0), (features + radii).min(1)};
  leaders_ = {centre};
}

Scored Acquisition::best_for_early_stopping(int count, int climbs) {
  const bool is_smooth = surrogate_->noise_share() < kLittleNoise;
  const bool is_bold = history_->is_judged_at_once() && (random_->uniform() < kBoldShare || !is_smooth);
  const Daring& daring = is_bold ? kBold : kUsual;
  boldness_ = daring.boldness;
  const bool local = random_->uniform() < daring.local_share;
  if (local)
    confine_to(surrogate_->ranking().front(), daring.widest_local_radius * std::exp(-random_->uniform()));
  Scored best = best_near_leaders(count, climbs);
  if (local && best.score > Scored::kWorthless) return best;
  return better(std::move(best), best_anywhere(count, climbs));
}

Scored Acquisition::best_anywhere(int count, int climbs) const {
  std::vector<Point> points;
  while (std::ssize(points) < count) points.push_back(layout_->draw(*random_));
  return best_from(std::move(points), climbs);
}

Scored Acquisition::best_near_leaders(int count, int climbs) const {
  std::vector<Point> points;
  while (std::ssize(points) < count) {
    const Rated& leader = leaders_[points.size() % 2 == 0 ? 0 : random_->below(leaders_.size())];
    // At all scales, since the peak beside a leader is often too narrow for uniform draws to hit.
    points.push_back(jiggled(*layout_, *leader.point, 0.3 * std::exp(-4 * random_->uniform()),
                             surrogate_->lengths(), box_, *random_));
  }
  return best_from(std::move(points), climbs);
}

Scored Acquisition::best_from(std::vector<Point> points, int climbs) const {
  const std::vector<Scored> scored = score(std::move(points));
  Scored best = scored.front();
  for (int i = 0; i < climbs; ++i) best = better(std::move(best), climb(scored[i]));
  return best;
}

/// Best first.
std::vector<Scored> Acquisition::score(std::vector<Point> points) const {
  gp::MatrixXd features(points.size(), layout_->varying().size());
  for (gp::Index row = 0; row < features.rows(); ++row)
    features.row(row) = features_of(*layout_, points[row]);
  const std::vector<gp::Normal> predictions = surrogate_->process().predict(features);
  std::vector<Scored> scored;
  for (std::size_t row = 0; row < points.size(); ++row) {
    const double score = history_->tried(points[row]) || !layout_->allows(points[row])
                             ? Scored::kWorthless
                             : improvement(predictions[row]).value;
    scored.push_back({std::move(points[row]), score});
  }
  std::ranges::stable_sort(scored, std::greater{}, &Scored::score);
  return scored;
}

/// Alternates gradient steps in the numbers with single moves of ints and choices.
Scored Acquisition::climb(Scored best) const {
  for (int move = 0; move < kMostMoves; ++move) {
    Scored slid = score({slide(best.point)}).front();
    std::vector<Point> around = neighbours(
        *layout_, slid.score > best.score || slid.score == Scored::kWorthless ? slid.point : best.point,
        *random_);
    if (slid.score > best.score) best = std::move(slid);
    if (around.empty()) break;
    Scored moved = score(std::move(around)).front();
    if (moved.score <= best.score) break;
    best = std::move(moved);
  }
  return best;
}

gp::LogImprovement Acquisition::improvement(const gp::Normal& prediction) const {
  gp::LogImprovement gain =
      gp::log_improvement(prediction.mean, boldness_ * prediction.deviation, leaders_.front().loss);
  gain.by_deviation *= boldness_;
  return gain;
}

/// Follows the gradient as if ints were continuous, then rounds them.
Point Acquisition::slide(Point point) const {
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
    gradient =
        -unit *
        (gain.by_mean * prediction.mean_by(free) + gain.by_deviation * prediction.deviation_by(free)).array();
    return -gain.value;
  };
  const gp::Box box{box_.low(free).array() / unit, box_.high(free).array() / unit};
  const gp::ArrayXd end = gp::minimise(objective, features(free).array() / unit, box, kSlide).array() * unit;
  for (gp::Index i = 0; i < end.size(); ++i) {
    const std::size_t index = varying[free[i]];
    point[index] = layout_->axis(index).from_unit(end[i]);
  }
  layout_->settle(point, *random_);
  return point;
}

}  // namespace ratchet::search

#include "model/tradeoff.hpp"

#include <algorithm>
#include <cmath>

#include "model/acquisition.hpp"
#include "model/moves.hpp"

namespace ratchet::search {
namespace {

constexpr int kDraws = 96;
constexpr int kRounds = 4;
constexpr std::size_t kClimbers = 3;
constexpr int kStepsPerClimber = 12;

}  // namespace

std::optional<Point> best_tradeoff(const Layout& layout, const CriteriaHistories& histories,
                                   const CriterionModels& models, Random& random) {
  const Prospects prospects(layout, histories, models, random);
  const gp::Index size = std::ssize(layout.varying());
  const gp::Box everywhere{gp::VectorXd::Zero(size), gp::VectorXd::Ones(size)};
  const auto step_from = [&](const Point& point, double scale) {
    return jiggled(layout, point, scale, prospects.any_lengths(random), everywhere, random);
  };
  std::vector<Scored> climbers;
  const auto keep_best_of = [&](std::vector<Point> points) {
    std::erase_if(points,
                  [&](const Point& point) { return histories[0].tried(point) || !layout.allows(point); });
    gp::MatrixXd features(points.size(), size);
    for (gp::Index row = 0; row < features.rows(); ++row)
      features.row(row) = features_of(layout, points[row]);
    const std::vector<double> scores = prospects.of(features);
    for (std::size_t row = 0; row < points.size(); ++row)
      climbers.push_back({std::move(points[row]), scores[row]});
    std::ranges::stable_sort(climbers, std::greater{}, &Scored::score);
    const auto ties = [](const Scored& one, const Scored& other) { return one.score == other.score; };
    climbers.erase(std::unique(climbers.begin(), climbers.end(), ties), climbers.end());
    climbers.resize(std::min(climbers.size(), kClimbers));
  };

  std::vector<Point> draws;
  for (int draw = 0; draw < kDraws; ++draw) {
    draws.push_back(layout.draw(random));
    const Point& leader = *prospects.leaders()[random.below(prospects.leaders().size())];
    if (!prospects.is_blurred()) draws.push_back(step_from(leader, 0.3 * std::exp(-3 * random.uniform())));
  }
  keep_best_of(std::move(draws));
  if (climbers.empty()) return std::nullopt;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Point> steps =
        round % 2 == 0 ? neighbours(layout, climbers.front().point, random) : std::vector<Point>();
    for (const Scored& climber : climbers) {
      for (int step = 0; step < kStepsPerClimber; ++step)
        steps.push_back(step_from(climber.point, 0.2 * std::exp(-0.6 * round - 2 * random.uniform())));
    }
    keep_best_of(std::move(steps));
  }
  return climbers.front().untried();
}

}  // namespace ratchet::search

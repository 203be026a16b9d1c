#include "model/hypervolume.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "model/fronts.hpp"

namespace ratchet::search {
namespace {

using Losses = std::vector<double>;

constexpr gp::Index kRaysPerObjective = 32;
/// Where the steps along a ray end, past the front. The box from the reference to the best losses has side 1.
constexpr std::array kSteps{0.0, 0.005, 0.02, 0.05, 0.1, 0.18, 0.3, 0.5, 0.9};

struct Box {
  Losses reference;
  Losses sides;
};

enum class Extent { knee, front, wide };

/// Where the reference lies decides which part of the trade-off is worth most, so each suggestion draws it.
/// Under noise the ends of a front are mostly luck, so the knee gets the most.
Extent draw_extent(bool is_exact, std::size_t members, Random& random) {
  if (is_exact && members > 2 && random.uniform() < 0.7) return Extent::front;
  return random.uniform() < (is_exact ? 0.7 : 0.1) ? Extent::wide : Extent::knee;
}

Box box_around(const std::vector<Losses>& front, std::vector<Losses> typical, Extent extent) {
  Box box;
  for (std::size_t loss = 0; loss < front.front().size(); ++loss) {
    const auto of = [&](const Losses& point) { return point[loss]; };
    const double best = of(std::ranges::min(front, {}, of));
    const double worst = of(std::ranges::max(front, {}, of));
    std::ranges::sort(typical, {}, of);
    const auto percentile = [&](std::size_t percent) {
      return of(typical[(typical.size() - 1) * percent / 100]);
    };
    const double end = extent == Extent::knee ? std::clamp(worst, percentile(33), percentile(38))
                                              : std::clamp(worst, percentile(90), percentile(100));
    double side = extent == Extent::front ? 1.2 * (worst - best) : 1.05 * (end - best);
    if (side <= 0) side = std::max({worst - best, 0.1 * std::abs(best), 1e-9});
    box.reference.push_back(best + side);
    box.sides.push_back(side);
  }
  return box;
}

/// Spread evenly over the positive part of the unit sphere.
Losses direction(std::size_t objectives, gp::Index ray, gp::Index rays, Random& random) {
  if (objectives == 2) {
    const double angle =
        std::numbers::pi / 2 * (static_cast<double>(ray) + random.uniform()) / static_cast<double>(rays);
    return {std::cos(angle), std::sin(angle)};
  }
  gp::VectorXd draw(objectives);
  for (double& part : draw) part = std::abs(random.normal());
  draw.normalize();
  return {draw.begin(), draw.end()};
}

}  // namespace

HypervolumeGain::HypervolumeGain(const std::vector<const CriterionModel*>& models,
                                 const std::vector<Losses>& points, const std::vector<Losses>& typical,
                                 Random& random) {
  std::vector<Losses> front;
  const std::vector<std::size_t> numbers = front_numbers(points);
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (numbers[index] == 0) front.push_back(points[index]);
  }
  const Extent extent =
      draw_extent(std::ranges::any_of(models, &CriterionModel::is_exact), front.size(), random);
  const auto [reference, sides] = box_around(front, typical, extent);
  const std::size_t objectives = models.size();
  const gp::Index rays = kRaysPerObjective * std::ssize(models);
  places_.resize(rays * (std::ssize(kSteps) - 1), std::ssize(models));
  log_weights_.resize(places_.rows());
  for (gp::Index ray = 0, row = 0; ray < rays; ++ray) {
    const Losses towards = direction(objectives, ray, rays, random);
    double edge = 0;
    for (const Losses& point : front) {
      double reach = std::numeric_limits<double>::infinity();
      for (std::size_t loss = 0; loss < objectives; ++loss)
        reach =
            std::min(reach, (reference[loss] - point[loss]) / sides[loss] / std::max(towards[loss], 1e-12));
      edge = std::max(edge, reach);
    }
    for (std::size_t step = 1; step < kSteps.size(); ++step, ++row) {
      const double near = edge + kSteps[step - 1];
      const double far = edge + kSteps[step];
      log_weights_[row] =
          static_cast<float>(std::log(std::pow(far, objectives) - std::pow(near, objectives)));
      for (std::size_t loss = 0; loss < objectives; ++loss) {
        const double value = reference[loss] - (near + far) / 2 * towards[loss] * sides[loss];
        places_(row, static_cast<gp::Index>(loss)) = static_cast<float>(models[loss]->warped(value));
      }
    }
  }
}

double HypervolumeGain::log_gain(std::span<const gp::Normal> predictions) const {
  Eigen::ArrayXf logs = log_weights_;
  for (gp::Index loss = 0; loss < places_.cols(); ++loss) {
    const auto [mean, deviation] = predictions[static_cast<std::size_t>(loss)];
    const Eigen::ArrayXf z = ((places_.col(loss) - mean) / deviation).min(8).max(-1e4);
    // The normal distribution function is close to the logistic function of this, in the lower tail too.
    const Eigen::ArrayXf logit = z * (1.55F + 0.2F * z.abs());
    // Its logarithm is a hinge, less a bump at the corner that this power gives to within 0.02.
    logs +=
        logit.min(0) - std::numbers::ln2_v<float> * (1 - logit.abs() * (1 / 5.5F)).max(0).square().square();
  }
  const float highest = logs.maxCoeff();
  return highest + std::log((logs - highest).max(-30).exp().sum());
}

}  // namespace ratchet::search

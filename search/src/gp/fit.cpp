#include "gp/fit.hpp"

#include <cmath>

#include "gp/minimise.hpp"
#include "gp/triangles.hpp"
#include "gp/warp.hpp"

namespace ratchet::search::gp {
namespace {

constexpr Effort kEffort{25, 0.02};

/// A normal distribution, cut off.
struct Prior {
  double mean = 0;
  double deviation = 1;
  double low = 0;
  double high = 0;
};

/// A rough criterion is expected to be noisy, mostly a sum of effects, and otherwise slow to vary.
Prior prior_of(Index index, const Sites& sites) {
  switch (index) {
    case kWarp:
      return sites.is_rough || sites.lags.size() > 1 ? Prior{0, 2, -9, 5} : Prior{1, 1.3, -9, 5};
    case kNoise:
      // A function may well be exact, but training never is.
      if (sites.lags.size() > 1) return {sites.is_judged_at_once ? -3.0 : -2.0, 1.5, -12, 2};
      if (sites.is_rough) return {-1, 1.5, -10, 2};
      return {-7, 3, -20, 2};
    case kAdditive:
      if (sites.is_rough) return {1.5, 1.5, -6, 7};
      return {kNoAdditivePart, 1, kNoAdditivePart - 1, kNoAdditivePart};
    case kSignalMemory:
      return {sites.is_judged_at_once ? 0.5 : 1, 0.7, -2, 4};
    case kNoiseMemory:
      return {2, 0.7, -2, 4};
    case kSignalGrowth:
    case kNoiseGrowth:
      return {-0.1, 0.15, -1, 0.5};
    default:
      const double length = sites.is_rough ? 0.9 : sites.lags.size() > 1 ? 0.2 : 0.3;
      return {std::log(length * std::sqrt(sites.features.cols())), 1, -4.5, 5};
  }
}

double prior_misfit(const Sites& sites, const VectorXd& hyperparameters, VectorXd& gradient) {
  double total = 0;
  for (Index index = 0; index < kFirstLength; ++index) {
    const Prior prior = prior_of(index, sites);
    const double score = (hyperparameters[index] - prior.mean) / prior.deviation;
    total += score * score / 2;
    gradient[index] += score / prior.deviation;
  }
  // Length scales share a prior mean that is itself learnt. So few trials in many dimensions find one common
  // scale, and do not write off parameters by chance. Judging at once pays for enough trials to tell them
  // apart.
  const double length_spread = sites.is_rough ? 0.35 : sites.is_judged_at_once ? 0.9 : 0.5;
  const Prior common = prior_of(kFirstLength, sites);
  const Index count = sites.features.cols();
  const double mean = hyperparameters.tail(count).mean();
  const ArrayXd scores = (hyperparameters.tail(count).array() - mean) / length_spread;
  const double score = (mean - common.mean) / common.deviation;
  gradient.tail(count).array() +=
      scores / length_spread + score / common.deviation / static_cast<double>(count);
  return total + (scores.square().sum() + score * score) / 2;
}

}  // namespace

VectorXd prior_mode(const Sites& sites) {
  VectorXd mode(kFirstLength + sites.features.cols());
  for (Index index = 0; index < mode.size(); ++index) mode[index] = prior_of(index, sites).mean;
  return mode;
}

double misfit(const Sites& sites, const ArrayXd& losses, const VectorXd& hyperparameters,
              VectorXd& gradient) {
  const Kernel kernel(hyperparameters);
  const Covariance covariance(kernel, sites);
  const MatrixXd factor = cholesky(covariance.matrix());
  const Warped warped = warp(losses, hyperparameters[kWarp]);
  const auto count = static_cast<double>(sites.size());

  const VectorXd whitened = factor.triangularView<Eigen::Lower>().solve(warped.values);
  const VectorXd weights = factor.triangularView<Eigen::Lower>().transpose().solve(whitened);
  const double variance = whitened.squaredNorm() / count;
  MatrixXd by_covariance = inverse_from(factor);
  by_covariance.noalias() -= weights * (weights.transpose() / variance);
  gradient = covariance.gradient(by_covariance) / 2;
  gradient[kWarp] = weights.dot(warped.values_by) / variance - warped.log_jacobian_by;
  return count / 2 * std::log(variance) + factor.diagonal().array().log().sum() - warped.log_jacobian +
         prior_misfit(sites, hyperparameters, gradient);
}

VectorXd fit(const Sites& sites, const ArrayXd& losses, const VectorXd& start) {
  // In units of the prior's deviations the problem is better conditioned.
  ArrayXd unit(start.size());
  Box box{start, start};
  for (Index index = 0; index < start.size(); ++index) {
    const Prior prior = prior_of(index, sites);
    unit[index] = prior.deviation;
    box.low[index] = prior.low / prior.deviation;
    box.high[index] = prior.high / prior.deviation;
  }
  const auto objective = [&](const VectorXd& scaled, VectorXd& gradient) {
    const double value = misfit(sites, losses, scaled.array() * unit, gradient);
    gradient.array() *= unit;
    return value;
  };
  return minimise(objective, start.array() / unit, box, kEffort).array() * unit;
}

}  // namespace ratchet::search::gp

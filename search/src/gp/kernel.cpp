#include "gp/kernel.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "gp/lanes.hpp"

namespace ratchet::search::gp {
namespace {

/// Matérn-3/2 if `smooth`, so that a trend carries on; otherwise Matérn-1/2.
LagTerm over_lags(double lag, double other, double memory, double growth, bool smooth) {
  const double gap = std::abs(lag - other) * std::exp(-memory);
  const double fall = std::exp(growth * (lag + other) - gap);
  if (!smooth) return {fall, fall * gap, fall * (lag + other)};
  const double value = (1 + gap) * fall;
  return {value, gap * gap * fall, value * (lag + other)};
}

/// exp(-x) for x from 0 to 700, with no branch and no call, so that a loop over it runs in lanes.
double decay(double x) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves a whole number in the lowest bits
  const double rounded = kRounder - x * std::numbers::log2e;
  const double rest = -x - (rounded - kRounder) * std::numbers::ln2;
  double series = 1;
#pragma GCC unroll 12
  for (int term = 12; term > 0; --term) series = 1 + series * (rest * (1.0 / term));
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(series) +
                               (std::bit_cast<std::uint64_t>(rounded) << 52));
}

}  // namespace

Kernel::Kernel(const VectorXd& hyperparameters)
    : hyperparameters_(hyperparameters),
      weights_((-2 * hyperparameters.tail(hyperparameters.size() - kFirstLength).array()).exp()),
      additive_(hyperparameters[kAdditive] > kNoAdditivePart ? std::exp(hyperparameters[kAdditive]) : 0) {}

ArrayXd Kernel::additive_part(const Eigen::Ref<const MatrixXd>& features,
                              const Eigen::Ref<const VectorXd, 0, Eigen::InnerStride<>>& x) const {
  ArrayXd gaps = ArrayXd::Zero(features.rows());
  in_lanes([&, rows = features.rows()]<int>() {
    double* __restrict sums = gaps.data();
    for (Index feature = 0; feature < x.size(); ++feature) {
      const double* __restrict column = features.col(feature).data();
      const double own = x[feature];
      for (Index row = 0; row < rows; ++row) sums[row] += std::min(std::abs(column[row] - own), 1.0);
    }
  });
  return additive_ * (1 - gaps / static_cast<double>(x.size()));
}

bool Kernel::is_exact() const { return noise(0, 0).value < 0.01 * (1 + additive_); }

/// An unknown level, an unknown slope, and a random walk.
double Kernel::trend(double lag, double other) { return 1 + 0.2 * lag * other + 0.1 * std::min(lag, other); }

LagTerm Kernel::signal(double lag, double other) const {
  return over_lags(lag, other, hyperparameters_[kSignalMemory], hyperparameters_[kSignalGrowth], true);
}

LagTerm Kernel::noise(double lag, double other) const {
  const LagTerm term =
      over_lags(lag, other, hyperparameters_[kNoiseMemory], hyperparameters_[kNoiseGrowth], false);
  const double scale = std::exp(hyperparameters_[kNoise]);
  return {scale * term.value, scale * term.by_memory, scale * term.by_growth};
}

void Kernel::correlate(const Eigen::Ref<const MatrixXd>& features,
                       const Eigen::Ref<const VectorXd, 0, Eigen::InnerStride<>>& x,
                       Eigen::Ref<ArrayXd> correlation, Eigen::Ref<ArrayXd> slope) const {
  correlation.setZero();
  in_lanes([&, rows = features.rows()]<int>() {
    double* __restrict values = correlation.data();
    double* __restrict slopes = slope.data();
    for (Index feature = 0; feature < x.size(); ++feature) {
      const double* __restrict column = features.col(feature).data();
      const double own = x[feature];
      const double weight = 5 * weights_[feature];
      const double most = widest_square(own);
      for (Index row = 0; row < rows; ++row)
        values[row] += weight * std::min((column[row] - own) * (column[row] - own), most);
    }
    for (Index row = 0; row < rows; ++row) {
      const double distance = std::min(std::sqrt(values[row]), 300.0);
      const double fall = decay(distance);
      const double near = (1 + distance) * fall;
      values[row] = near + distance * distance * fall * (1.0 / 3);
      slopes[row] = near * (-5.0 / 6);
    }
  });
  if (additive_ > 0) correlation += additive_part(features, x);
}

Covariance::Covariance(const Kernel& kernel, const Sites& sites)
    : kernel_(&kernel),
      sites_(&sites),
      correlation_(sites.size(), sites.size()),
      slope_(sites.size(), sites.size()) {
  for (const double lag : sites.lags) {
    for (const double other : sites.lags) {
      terms_.push_back({Kernel::trend(lag, other), kernel.signal(lag, other), kernel.noise(lag, other)});
    }
  }
  for (Index column = 0; column < sites.size(); ++column) {
    const Index below = sites.size() - column;
    kernel.correlate(sites.features.bottomRows(below), sites.features.row(column).transpose(),
                     correlation_.col(column).tail(below), slope_.col(column).tail(below));
  }
}

const Covariance::Terms& Covariance::terms(Index row, Index column) const {
  return terms_[sites_->levels[column] * sites_->lags.size() + sites_->levels[row]];
}

bool Covariance::same_trial(Index row, Index column) const {
  return sites_->trials[row] == sites_->trials[column];
}

MatrixXd Covariance::matrix() const {
  MatrixXd matrix = MatrixXd::Zero(sites_->size(), sites_->size());
  for (Index column = 0; column < matrix.cols(); ++column) {
    for (Index row = column; row < matrix.rows(); ++row) {
      const Terms& pair = terms(row, column);
      matrix(row, column) = pair.trend + pair.signal.value * correlation_(row, column) +
                            (same_trial(row, column) ? pair.noise.value : 0);
    }
    matrix(column, column) += kJitter;
  }
  return matrix;
}

VectorXd Covariance::gradient(const MatrixXd& weights) const {
  const MatrixXd& features = sites_->features;
  VectorXd gradient = VectorXd::Zero(kFirstLength + features.cols());
  ArrayXd by_distance(sites_->size());
  for (Index column = 0; column < weights.cols(); ++column) {
    double by_memory = 0;
    double by_growth = 0;
    const Index below = weights.rows() - column;
    const ArrayXd additive =
        kernel_->additive() > 0
            ? kernel_->additive_part(features.bottomRows(below), features.row(column).transpose())
            : ArrayXd();
    for (Index row = column; row < weights.rows(); ++row) {
      const Terms& pair = terms(row, column);
      const double weight = weights(row, column) * (row == column ? 1 : 2);
      by_distance[row] = weight * pair.signal.value * slope_(row, column);
      by_memory += weight * correlation_(row, column) * pair.signal.by_memory;
      by_growth += weight * correlation_(row, column) * pair.signal.by_growth;
      if (additive.size() > 0) gradient[kAdditive] += weight * pair.signal.value * additive[row - column];
      if (!same_trial(row, column)) continue;
      gradient[kNoise] += weight * pair.noise.value;
      gradient[kNoiseMemory] += weight * pair.noise.by_memory;
      gradient[kNoiseGrowth] += weight * pair.noise.by_growth;
    }
    gradient[kSignalMemory] += by_memory;
    gradient[kSignalGrowth] += by_growth;
    for (Index feature = 0; feature < features.cols(); ++feature) {
      const auto gaps = squared_gaps(features.col(feature).tail(below), features(column, feature));
      gradient[kFirstLength + feature] -=
          2 * kernel_->weights()[feature] * (gaps * by_distance.tail(below)).sum();
    }
  }
  return gradient;
}

}  // namespace ratchet::search::gp

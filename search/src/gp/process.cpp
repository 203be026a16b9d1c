#include "gp/process.hpp"

#include <algorithm>
#include <cmath>

#include "gp/triangles.hpp"

namespace ratchet::search::gp {
namespace {

constexpr std::int64_t kNoTrial = -1;
constexpr Index kRoom = 16;

double prior_variance(const Kernel& kernel) { return Kernel::trend(0, 0) + 1 + kernel.additive(); }

void append(auto& vector, double value) {
  vector.conservativeResize(vector.size() + 1);
  vector[vector.size() - 1] = value;
}

}  // namespace

Process::Process(Kernel kernel, Sites sites, const VectorXd& values)
    : kernel_(std::move(kernel)),
      sites_(std::move(sites)),
      factor_(cholesky(Covariance(kernel_, sites_).matrix())),
      weights_(whiten(values)),
      variance_(weights_.squaredNorm() / static_cast<double>(values.size())),
      final_trend_(values.size()),
      final_signal_(values.size()) {
  weights_ = unwhiten(weights_);
  for (Index site = 0; site < sites_.size(); ++site) {
    const double lag = sites_.lags[sites_.levels[site]];
    final_trend_[site] = Kernel::trend(lag, 0);
    final_signal_[site] = kernel_.signal(lag, 0).value;
  }
}

VectorXd Process::whiten(const VectorXd& vector) const {
  return factor().triangularView<Eigen::Lower>().solve(vector);
}

VectorXd Process::unwhiten(const VectorXd& vector) const {
  return factor().transpose().triangularView<Eigen::Upper>().solve(vector);
}

VectorXd Process::final_covariances(const VectorXd& x, ArrayXd& slope) const {
  ArrayXd correlation(sites_.size());
  slope.resize(sites_.size());
  kernel_.correlate(sites_.features, x, correlation, slope);
  return final_trend_ + final_signal_ * correlation;
}

VectorXd Process::covariances(const VectorXd& x, std::int64_t trial, double lag) const {
  ArrayXd result(sites_.size());
  ArrayXd slope(sites_.size());
  kernel_.correlate(sites_.features, x, result, slope);
  std::vector<double> signals;
  signals.reserve(sites_.lags.size());
  for (const double other : sites_.lags) signals.push_back(kernel_.signal(lag, other).value);
  for (Index site = 0; site < sites_.size(); ++site) {
    const Index level = sites_.levels[site];
    result[site] = Kernel::trend(lag, sites_.lags[level]) + signals[level] * result[site];
    if (sites_.trials[site] == trial) result[site] += kernel_.noise(lag, sites_.lags[level]).value;
  }
  return result;
}

double Process::deviation(double explained) const {
  return std::sqrt(variance_ * std::max(prior_variance(kernel_) - explained, kJitter * 1e-3));
}

double Process::mean(const VectorXd& x) const {
  ArrayXd slope;
  return final_covariances(x, slope).dot(weights_);
}

double Process::mean_of(const VectorXd& x, std::int64_t trial) const {
  return covariances(x, trial, 0).dot(weights_);
}

std::vector<Normal> Process::predict(const MatrixXd& features) const {
  MatrixXd cross(sites_.size(), features.rows());
  ArrayXd slope;
  std::vector<Normal> predictions(features.rows());
  for (Index row = 0; row < features.rows(); ++row) {
    cross.col(row) = final_covariances(features.row(row), slope);
    predictions[row].mean = cross.col(row).dot(weights_);
  }
  const ArrayXd explained = whitened_squares(factor(), cross);
  for (Index row = 0; row < features.rows(); ++row) predictions[row].deviation = deviation(explained[row]);
  return predictions;
}

Sloped Process::predict_with_slopes(const VectorXd& x) const {
  ArrayXd slope;
  const VectorXd cross = final_covariances(x, slope);
  const VectorXd whitened = whiten(cross);
  Sloped result{
      {cross.dot(weights_), deviation(whitened.squaredNorm())}, VectorXd(x.size()), VectorXd(x.size())};
  slope *= 2 * final_signal_;
  const ArrayXd for_mean = slope * weights_.array();
  const VectorXd solved = unwhiten(whitened);
  const ArrayXd for_deviation = slope * solved.array() * (-variance_ / result.value.deviation);
  for (Index feature = 0; feature < x.size(); ++feature) {
    const auto gaps = x[feature] - sites_.features.col(feature).array();
    result.mean_by[feature] = kernel_.weights()[feature] * (gaps * for_mean).sum();
    result.deviation_by[feature] = kernel_.weights()[feature] * (gaps * for_deviation).sum();
  }
  return result;
}

Outlook Process::outlook(const VectorXd& x, std::int64_t trial, std::span<const double> lags) const {
  const Index count = std::ssize(lags);
  Outlook result;
  std::vector<VectorXd> whitened;
  MatrixXd joint = MatrixXd::Zero(count, count);
  for (Index row = 0; row < count; ++row) {
    const double lag = lags[row];
    const VectorXd cross = covariances(x, trial, lag);
    result.mean = cross.dot(weights_);
    whitened.emplace_back(whiten(cross));
    for (Index column = 0; column <= row; ++column) {
      const double other = lags[column];
      joint(row, column) = Kernel::trend(lag, other) +
                           kernel_.signal(lag, other).value * (1 + kernel_.additive()) +
                           kernel_.noise(lag, other).value - whitened[row].dot(whitened[column]);
    }
  }
  // The factor's last row splits the final loss's doubt by the lag that removes it.
  const MatrixXd factor = cholesky(joint);
  for (Index column = 0; column < count; ++column) {
    result.surprises.push_back(std::abs(factor(count - 1, column)) * std::sqrt(variance_));
  }
  return result;
}

void Process::assume(const VectorXd& x) {
  ArrayXd slope;
  const VectorXd whitened = whiten(final_covariances(x, slope));
  const Index last = sites_.size();
  if (factor_.rows() == last) factor_.conservativeResizeLike(MatrixXd::Zero(last + kRoom, last + kRoom));
  factor_.row(last).head(last) = whitened;
  factor_(last, last) = std::sqrt(std::max(prior_variance(kernel_) - whitened.squaredNorm(), 0.0) + 1e-7);
  sites_.features.conservativeResize(last + 1, Eigen::NoChange);
  sites_.features.row(last) = x;
  sites_.trials.push_back(kNoTrial);
  sites_.levels.push_back(0);
  append(weights_, 0);
  append(final_trend_, Kernel::trend(0, 0));
  append(final_signal_, 1);
}

}  // namespace ratchet::search::gp

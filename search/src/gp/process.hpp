#pragma once

#include <span>

#include "gp/kernel.hpp"

namespace ratchet::search::gp {

struct Normal {
  double mean = 0;
  double deviation = 0;
};

/// A prediction with its derivatives by the features.
struct Sloped {
  Normal value;
  VectorXd mean_by;
  VectorXd deviation_by;
};

/// What further training will reveal about a trial's final loss.
struct Outlook {
  double mean = 0;
  /// For each lag to come, the deviation of the change in `mean` when the loss there is seen.
  std::vector<double> surprises;
};

/// The posterior of a Gaussian process. The prior's common factor is the one that fits `values` best.
class Process {
 public:
  Process(Kernel kernel, Sites sites, const VectorXd& values);

  /// The final loss to expect from new trials with these rows of features, less their own noise.
  std::vector<Normal> predict(const MatrixXd& features) const;
  Sloped predict_with_slopes(const VectorXd& x) const;
  /// Of a trial's final loss, around what `predict` says.
  double noise_variance() const { return variance_ * kernel_.noise(0, 0).value; }
  /// As `predict`, but quicker.
  double mean(const VectorXd& x) const;

  /// The final loss to expect from a trial that may be among the sites, its own noise included.
  double mean_of(const VectorXd& x, std::int64_t trial) const;
  /// `lags` go down to 0.
  Outlook outlook(const VectorXd& x, std::int64_t trial, std::span<const double> lags) const;

  /// Goes on as if the final loss at `x` had been seen to be what is expected. No mean changes, but the doubt
  /// near `x` is gone. It costs O(n²).
  void assume(const VectorXd& x);

 private:
  VectorXd covariances(const VectorXd& x, std::int64_t trial, double lag) const;
  VectorXd final_covariances(const VectorXd& x, ArrayXd& slope) const;
  double deviation(double explained) const;
  auto factor() const { return factor_.topLeftCorner(sites_.size(), sites_.size()); }
  /// These multiply by the inverse of the factor, and of its transpose.
  VectorXd whiten(const VectorXd& vector) const;
  VectorXd unwhiten(const VectorXd& vector) const;

  Kernel kernel_;
  Sites sites_;
  MatrixXd factor_;  ///< may have room for more sites
  VectorXd weights_;
  double variance_ = 1;  ///< the common factor
  ArrayXd final_trend_;  ///< of each site with lag 0
  ArrayXd final_signal_;
};

}  // namespace ratchet::search::gp

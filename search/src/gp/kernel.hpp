#pragma once

#include <cstdint>
#include <vector>

#include <Eigen/Core>

namespace ratchet::search::gp {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// The prior. A loss belongs to a trial, with features x, and to a *lag*: the logarithm of how many times
// longer the trial would have to train to be final. Up to a common factor, two losses covary by
//
//     trend(lag, lag') + matern(x, x') signal(lag, lag') + [same trial] noise(lag, lag').
//
// So what sets a trial apart from its neighbours at one rung is expected to last into the next. With final
// losses only, this is the usual constant + Matérn + white noise.
//
// For a rough criterion the Matérn term has an additive part beside it: the mean over the features of
// 1 - |x - x'|. It learns each parameter's own effect from few trials. The slopes of a prediction leave it
// out.

/// Categories count from here, far above any position, and the one before this is for none of them.
inline constexpr double kFirstCategory = 1024;

/// Where losses were observed, one a row.
struct Sites {
  /// A feature is a position, which is in [0, 1] inside its range; or the number of a category.
  MatrixXd features;
  std::vector<std::int64_t> trials;
  std::vector<Index> levels;  ///< into `lags`
  std::vector<double> lags{0};
  // These choose the priors; see fit.cpp.
  bool is_rough = false;
  bool is_judged_at_once = false;  ///< see `History::is_judged_at_once`

  Index size() const { return features.rows(); }
};

/// Indices into a vector of hyperparameters, which all are logarithms. A length scale for each feature
/// follows them.
enum Hyperparameter : std::uint8_t {
  kWarp,  ///< see warp.hpp
  kNoise,
  kSignalMemory,  ///< over how much lag the signal stays correlated
  kSignalGrowth,  ///< by what factor its deviation grows with each unit of lag
  kNoiseMemory,
  kNoiseGrowth,
  kAdditive,  ///< the variance of the additive part, where the Matérn part has 1
  kFirstLength,
};

/// At this value of kAdditive or below, there is no additive part.
inline constexpr double kNoAdditivePart = -20;

/// Keeps a covariance matrix positive definite when sites nearly coincide.
inline constexpr double kJitter = 1e-9;

/// A covariance over lags, and its derivatives by its two hyperparameters.
struct LagTerm {
  double value = 0;
  double by_memory = 0;
  double by_growth = 0;
};

class Kernel {
 public:
  explicit Kernel(const VectorXd& hyperparameters);

  /// 1 / length², for each feature.
  const ArrayXd& weights() const { return weights_; }

  /// 0 if there is no additive part.
  double additive() const { return additive_; }
  /// The additive part's covariance of `x` with each row of `features`.
  ArrayXd additive_part(const Eigen::Ref<const MatrixXd>& features,
                        const Eigen::Ref<const VectorXd, 0, Eigen::InnerStride<>>& x) const;

  /// Whether the noise is next to nothing beside the signal.
  bool is_exact() const;

  static double trend(double lag, double other);
  LagTerm signal(double lag, double other) const;
  LagTerm noise(double lag, double other) const;

  /// The Matérn-5/2 correlation of `x` with each row of `features`. `slope` gets its derivative by the
  /// weighted squared distance.
  void correlate(const Eigen::Ref<const MatrixXd>& features,
                 const Eigen::Ref<const VectorXd, 0, Eigen::InnerStride<>>& x,
                 Eigen::Ref<ArrayXd> correlation, Eigen::Ref<ArrayXd> slope) const;

 private:
  VectorXd hyperparameters_;
  ArrayXd weights_;
  double additive_;
};

/// Of a distance from `x` along its feature. Two categories are as far apart as the ends of a range.
inline double widest_square(double x) {
  return x >= kFirstCategory - 1 ? 1.0 : kFirstCategory * kFirstCategory;
}

inline auto squared_gaps(const auto& column, double x) {
  return (column.array() - x).square().min(widest_square(x));
}

/// The covariance matrix of some sites, and its derivatives.
class Covariance {
 public:
  /// Both must outlive this object.
  Covariance(const Kernel& kernel, const Sites& sites);

  /// Only the lower triangle is set.
  MatrixXd matrix() const;

  /// For each hyperparameter, the sum of `weights` times the matrix's derivative. `weights` is symmetric,
  /// and only its lower triangle is read.
  VectorXd gradient(const MatrixXd& weights) const;

 private:
  struct Terms {
    double trend = 0;
    LagTerm signal;
    LagTerm noise;
  };

  const Terms& terms(Index row, Index column) const;
  bool same_trial(Index row, Index column) const;

  const Kernel* kernel_;
  const Sites* sites_;
  std::vector<Terms> terms_;  ///< for each pair of levels
  Eigen::ArrayXXd correlation_;
  Eigen::ArrayXXd slope_;
};

}  // namespace ratchet::search::gp

#pragma once

#include <vector>

#include "model/surrogate.hpp"

namespace ratchet::search {

/// Predicts one criterion. Its process works on warped values, and this converts between those and the
/// values that trials report.
class CriterionModel {
 public:
  /// There must be losses.
  CriterionModel(const Layout& layout, const History& history, const Observations& observations,
                 const gp::VectorXd& hyperparameters);

  const Surrogate& surrogate() const { return surrogate_; }
  bool is_exact() const { return is_exact_; }

  /// Linear between the values that were seen, and beyond them.
  double warped(double value) const;
  double unwarped(double warped) const;
  /// The warped value that parts the values up to `limit` from those above it.
  double threshold(double limit) const;

 private:
  Surrogate surrogate_;
  bool is_exact_;
  std::vector<double> values_;  ///< distinct and rising, with one made up at each end
  std::vector<double> warped_;
};

}  // namespace ratchet::search

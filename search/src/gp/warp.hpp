#pragma once

#include <vector>

#include "gp/kernel.hpp"

namespace ratchet::search::gp {

/// Losses as distances above the lowest, in units of the median distance. Infinite ones come out above all
/// others. Empty if all losses are equal, since there is then nothing to model.
ArrayXd standardise(const std::vector<double>& losses);

/// Each loss's rank, as a quantile of a bell curve. Unfinished losses crowd on plateaus and spread over many
/// magnitudes at once, which no smooth warp can undo.
std::vector<double> normal_scores(const std::vector<double>& losses);

struct Warped {
  VectorXd values;  ///< with mean 0
  VectorXd values_by;
  double log_jacobian = 0;
  double log_jacobian_by = 0;
};

/// Makes standardised losses more like a Gaussian. The warp is linear up to exp(`knee`), logarithmic above
/// that, and flatter still for the huge losses of diverged trials. Derivatives are by `knee`.
Warped warp(const ArrayXd& losses, double knee);

}  // namespace ratchet::search::gp

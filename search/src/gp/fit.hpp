#pragma once

#include "gp/kernel.hpp"

namespace ratchet::search::gp {

/// The most probable hyperparameters before any loss is seen.
VectorXd prior_mode(const Sites& sites);

/// The negative logarithm of the marginal likelihood times the prior, up to a constant. `losses` are
/// standardised, and not all equal.
double misfit(const Sites& sites, const ArrayXd& losses, const VectorXd& hyperparameters, VectorXd& gradient);

/// Hyperparameters with a low misfit, searched from `start`.
VectorXd fit(const Sites& sites, const ArrayXd& losses, const VectorXd& start);

}  // namespace ratchet::search::gp

#pragma once

#include <Eigen/Core>

// The algebra that takes cubic time. A *factor* is a lower Cholesky factor, whose upper triangle is not read.
namespace ratchet::search::gp {

/// Of a matrix given by its lower triangle, with more jitter if rounding needs it.
Eigen::MatrixXd cholesky(const Eigen::MatrixXd& matrix);

/// The squared length of each column, after multiplying it by the inverse of the factor.
Eigen::ArrayXd whitened_squares(const Eigen::Ref<const Eigen::MatrixXd>& factor,
                                const Eigen::MatrixXd& columns);

/// The lower triangle of the inverse of the factor times its transpose.
Eigen::MatrixXd inverse_from(const Eigen::MatrixXd& factor);

}  // namespace ratchet::search::gp

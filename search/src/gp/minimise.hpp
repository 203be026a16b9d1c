#pragma once

#include <functional>

#include <Eigen/Core>

namespace ratchet::search::gp {

/// Returns the value at its first argument, and sets the second to the gradient.
using Objective = std::function<double(const Eigen::VectorXd&, Eigen::VectorXd&)>;

struct Box {
  Eigen::VectorXd low;
  Eigen::VectorXd high;
};

struct Effort {
  int evaluations = 0;
  double tolerance = 0;  ///< a step that gains less is the last
};

/// The lowest point that L-BFGS-B meets on its way from `start`.
Eigen::VectorXd minimise(const Objective& objective, const Eigen::VectorXd& start, const Box& box,
                         Effort effort);

}  // namespace ratchet::search::gp

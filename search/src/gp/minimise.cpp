#include "gp/minimise.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

#include <LBFGSB.h>

namespace ratchet::search::gp {

Eigen::VectorXd minimise(const Objective& objective, const Eigen::VectorXd& start, const Box& box,
                         Effort effort) {
  Eigen::VectorXd best = start.cwiseMax(box.low).cwiseMin(box.high);
  double lowest = std::numeric_limits<double>::infinity();
  auto watched = [&](const Eigen::VectorXd& x, Eigen::VectorXd& gradient) {
    if (effort.evaluations-- == 0 || !x.allFinite()) throw std::range_error("no more steps");
    const double value = objective(x, gradient);
    if (!std::isfinite(value) || !gradient.allFinite()) throw std::range_error("not finite");
    if (value < lowest) {
      lowest = value;
      best = x.cwiseMax(box.low).cwiseMin(box.high);
    }
    return value;
  };
  LBFGSpp::LBFGSBParam<double> settings;
  settings.epsilon = effort.tolerance;
  settings.epsilon_rel = 0;
  settings.past = 1;
  Eigen::VectorXd x = best;
  try {
    Eigen::VectorXd gradient(x.size());
    settings.delta = effort.tolerance / std::max(1.0, std::abs(watched(x, gradient)));  // it is relative
    double value = 0;
    LBFGSpp::LBFGSBSolver<double>(settings).minimize(watched, x, value, box.low, box.high);
  } catch (const std::runtime_error&) {
    return best;  // out of steps, or a line search stalled
  } catch (const std::logic_error&) {
    return best;  // rounding left no way down
  }
  return best;
}

}  // namespace ratchet::search::gp

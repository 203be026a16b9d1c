#pragma once

namespace ratchet::search::gp {

struct LogImprovement {
  double value = 0;
  double by_mean = 0;
  double by_deviation = 0;
};

/// The logarithm of how far a normal variable is expected to fall below `target`. It keeps its slope where
/// the improvement itself would round to zero.
LogImprovement log_improvement(double mean, double deviation, double target);

}  // namespace ratchet::search::gp

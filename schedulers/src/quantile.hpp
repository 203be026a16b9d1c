#pragma once

#include <cmath>

#include "split.hpp"

namespace ratchet::schedulers {

/// A quantile of a growing set of losses, interpolated between its neighbours.
class Quantile {
 public:
  Quantile() = default;
  /// One in `divisor` of the losses are below it: 2 is the median.
  explicit Quantile(double divisor) : divisor_(divisor) {}

  std::size_t size() const { return losses_.size(); }

  void add(double loss) {
    losses_.add(loss, static_cast<std::size_t>(place(size() + 1)) + 1);
    any_finite_ = any_finite_ || std::isfinite(loss);
  }

  /// Whether the loss is above the quantile. An infinite one is, unless all the others are infinite too.
  bool beats(double loss) const {
    if (!std::isfinite(loss)) return any_finite_;
    if (size() == 0 || loss <= losses_.last_lower()) return false;
    const double share = place(size()) - std::floor(place(size()));
    return share == 0 || loss > losses_.last_lower() + share * (losses_.first_upper() - losses_.last_lower());
  }

  /// The highest loss that is not above the quantile. There must be one.
  double cut() const { return losses_.last_lower(); }

  static void fields(auto& self, auto& archive) { archive(self.divisor_, self.any_finite_, self.losses_); }

 private:
  double place(std::size_t count) const { return static_cast<double>(count - 1) / divisor_; }

  double divisor_ = 2;
  bool any_finite_ = false;
  Split losses_;
};

}  // namespace ratchet::schedulers

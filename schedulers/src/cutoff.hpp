#pragma once

#include "contest.hpp"
#include "quantile.hpp"

namespace ratchet::schedulers {

/// Parts the best one in `divisor` of a growing set of results from the rest: by their losses, or by fronts
/// if they have criteria.
class Cutoff {
 public:
  Cutoff() = default;
  explicit Cutoff(double divisor) : divisor_(divisor), quantile_(divisor) {}

  std::size_t size() const { return quantile_.size() + contest_.size(); }

  void add(TrialId trial, double loss, const Criteria& criteria) {
    criteria.empty() ? quantile_.add(loss) : contest_.add(trial, loss, criteria);
  }
  void on_end(const Outcome& outcome) { contest_.on_end(outcome); }

  bool beats(double loss, const Criteria& criteria) const {
    return criteria.empty() ? quantile_.beats(loss) : contest_.beats(loss, criteria, divisor_);
  }

  static void fields(auto& self, auto& archive) { archive(self.divisor_, self.quantile_, self.contest_); }

 private:
  double divisor_ = 2;
  Quantile quantile_;
  Contest contest_;
};

}  // namespace ratchet::schedulers

#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace ratchet::schedulers {

/// A quantile of a growing set of losses, interpolated between its neighbours. Adding costs O(log n).
class Quantile {
 public:
  Quantile() = default;
  /// One in `divisor` of the losses are below it: 2 is the median.
  explicit Quantile(double divisor) : divisor_(divisor) {}

  std::size_t size() const { return lower_.size() + upper_.size(); }

  void add(double loss) {
    if (!lower_.empty() && loss < lower_.front()) {
      push(lower_, loss, std::less{});
    } else {
      push(upper_, loss, std::greater{});
    }
    const auto wanted = static_cast<std::size_t>(place()) + 1;
    while (lower_.size() > wanted) push(upper_, pop(lower_, std::less{}), std::greater{});
    while (lower_.size() < wanted) push(lower_, pop(upper_, std::greater{}), std::less{});
    any_finite_ = any_finite_ || std::isfinite(loss);
  }

  /// Whether the loss is above the quantile. An infinite one is, unless all the others are infinite too.
  bool beats(double loss) const {
    if (!std::isfinite(loss)) return any_finite_;
    if (lower_.empty() || loss <= lower_.front()) return false;
    const double share = place() - std::floor(place());
    return share == 0 || loss > lower_.front() + share * (upper_.front() - lower_.front());
  }

  static void fields(auto& self, auto& archive) {
    archive(self.divisor_, self.any_finite_, self.lower_, self.upper_);
  }

 private:
  double place() const { return static_cast<double>(size() - 1) / divisor_; }

  static void push(std::vector<double>& heap, double loss, auto order) {
    heap.push_back(loss);
    std::ranges::push_heap(heap, order);
  }

  static double pop(std::vector<double>& heap, auto order) {
    std::ranges::pop_heap(heap, order);
    const double top = heap.back();
    heap.pop_back();
    return top;
  }

  double divisor_ = 2;
  bool any_finite_ = false;
  std::vector<double> lower_;  ///< a heap with the highest on top
  std::vector<double> upper_;  ///< a heap with the lowest on top
};

}  // namespace ratchet::schedulers

#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace ratchet::schedulers {

/// A growing set of losses, cut into the lowest few and the rest. Adding costs O(log n).
class Split {
 public:
  std::size_t size() const { return lower_.size() + upper_.size(); }
  std::size_t lower_size() const { return lower_.size(); }
  std::ptrdiff_t count(double loss) const {
    return std::ranges::count(lower_, loss) + std::ranges::count(upper_, loss);
  }

  /// The losses on either side of the cut; that side must not be empty.
  double last_lower() const { return lower_.front(); }
  double first_upper() const { return upper_.front(); }

  /// Then moves the cut, so that `lower` losses are below it.
  void add(double loss, std::size_t lower) {
    if (!lower_.empty() && loss < lower_.front()) {
      push(lower_, loss, std::less{});
    } else {
      push(upper_, loss, std::greater{});
    }
    while (lower_.size() > lower) push(upper_, pop(lower_, std::less{}), std::greater{});
    while (lower_.size() < lower) push(lower_, pop(upper_, std::greater{}), std::less{});
  }

  static void fields(auto& self, auto& archive) { archive(self.lower_, self.upper_); }

 private:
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

  std::vector<double> lower_;  ///< a heap with the highest on top
  std::vector<double> upper_;  ///< a heap with the lowest on top
};

}  // namespace ratchet::schedulers

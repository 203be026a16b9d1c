#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace ratchet {

/// What a result is judged by beside its first loss. It is empty with one objective and no limits. Every
/// result of an experiment has as many losses and excesses as every other, in the same order.
class Criteria {
 public:
  Criteria() = default;
  /// `further_losses` are those of the objectives after the first. An excess says how far the result is past
  /// a limit: it is 0 or less within it. A value that is missing is +infinity, and none is NaN.
  explicit Criteria(std::vector<double> further_losses, std::vector<double> excesses = {}) {
    if (further_losses.empty() && excesses.empty()) return;
    lists_ = std::make_shared<const Lists>(std::move(further_losses), std::move(excesses));
  }

  bool empty() const { return lists_ == nullptr; }
  std::span<const double> further_losses() const {
    return empty() ? std::span<const double>() : lists_->first;
  }
  std::span<const double> excesses() const { return empty() ? std::span<const double>() : lists_->second; }

  /// The sum of the excesses above 0.
  double violation() const {
    double sum = 0;
    for (const double excess : excesses()) sum += std::max(excess, 0.0);
    return sum;
  }

  /// Whether the result has every objective and is within every limit, so that it may be named as the best.
  bool eligible() const {
    return violation() == 0 &&
           std::ranges::all_of(further_losses(), [](double loss) { return std::isfinite(loss); });
  }

  /// The losses of all objectives.
  std::vector<double> losses(double first) const {
    std::vector<double> all{first};
    all.insert(all.end(), further_losses().begin(), further_losses().end());
    return all;
  }

  bool operator==(const Criteria& other) const {
    return std::ranges::equal(further_losses(), other.further_losses()) &&
           std::ranges::equal(excesses(), other.excesses());
  }

 private:
  using Lists = std::pair<std::vector<double>, std::vector<double>>;
  std::shared_ptr<const Lists> lists_;  // Most results have none, so they pay only for a pointer.
};

/// Whether `one` is at least as low as `other` in every loss. It *dominates* `other` if they also differ.
inline bool covers(std::span<const double> one, std::span<const double> other) {
  return std::ranges::equal(one, other, std::less_equal{});
}

}  // namespace ratchet

#pragma once

#include <vector>

#include <ratchet/criteria.hpp>

// Ranks results that have several objectives, or limits. A result's *place* is the number of others that are
// ahead of it: those of earlier fronts, and those of its own front that are further from their neighbours.
// Equal results share a place, and one whose first loss is not finite has the place +infinity.
namespace ratchet::search {

/// The place of a result that alone is the best by some loss. So each end of a trade-off comes first.
inline constexpr double kEndOfFront = -1;

struct Merit {
  std::vector<double> losses;
  double violation = 0;

  static Merit of(double loss, const Criteria& criteria) {
    return {criteria.losses(loss), criteria.violation()};
  }
  static void fields(auto& self, auto& archive) { archive(self.losses, self.violation); }
};

/// Those within the limits come first. For the others, the violation is one more loss.
std::vector<double> places_within_limits(const std::vector<Merit>& merits);

/// For trials that are still training: the better of that place and the place without any limit. So a limit
/// never holds a trial back, since it may yet come to meet it, but those that meet it are not crowded out.
std::vector<double> places_in_training(const std::vector<Merit>& merits);

/// For each list of losses, the number of its front. No other list dominates one of front 0.
std::vector<std::size_t> front_numbers(const std::vector<std::vector<double>>& points);

}  // namespace ratchet::search

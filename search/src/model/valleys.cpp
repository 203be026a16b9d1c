#include "model/valleys.hpp"

#include <algorithm>
#include <array>

namespace ratchet::search {

std::vector<Rated> valleys(const Layout& layout, const Surrogate& surrogate, std::size_t most) {
  constexpr std::array kShares{0.2, 0.4, 0.6};
  const double ridge = 0.02 * surrogate.spread();
  const double worst = surrogate.ranking().back().loss;
  const double plateau = worst - 0.1 * (worst - surrogate.ranking().front().loss);
  std::vector<Rated> found;
  for (const Rated& trial : surrogate.ranking()) {
    if (trial.loss > plateau) break;
    const gp::VectorXd from = features_of(layout, *trial.point);
    const auto apart = [&](const Rated& other) {
      const gp::VectorXd way = features_of(layout, *other.point) - from;
      return std::ranges::any_of(kShares, [&](double share) {
        return surrogate.process().mean(from + share * way) > trial.loss + ridge;
      });
    };
    if (std::ranges::all_of(found, apart)) found.push_back(trial);
    if (found.size() == most) break;
  }
  return found;
}

}  // namespace ratchet::search

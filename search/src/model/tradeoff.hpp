#pragma once

#include <optional>
#include <vector>

#include "model/criteria_histories.hpp"
#include "model/criterion_model.hpp"

namespace ratchet::search {

/// The untried point with the highest expected gain in the front's hypervolume, times its chance of being
/// within the limits. With one objective that gain is the expected improvement.
///
/// `models` has one for each history, or none where all values are equal. There must be at least one.
std::optional<Point> best_tradeoff(const Layout& layout, const CriteriaHistories& histories,
                                   const std::vector<std::optional<CriterionModel>>& models, Random& random);

}  // namespace ratchet::search

#pragma once

#include <optional>

#include "model/prospects.hpp"

namespace ratchet::search {

/// Searches for the untried point with the best `Prospects`, by random draws and ever smaller random steps.
std::optional<Point> best_tradeoff(const Layout& layout, const CriteriaHistories& histories,
                                   const CriterionModels& models, Random& random);

}  // namespace ratchet::search

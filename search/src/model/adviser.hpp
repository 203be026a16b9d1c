#pragma once

#include <cstdint>
#include <vector>

#include <ratchet/advice.hpp>

#include "model/surrogate.hpp"

namespace ratchet::search {

/// The trials that are better worth training on than a new one. The observations' lags count from the last of
/// `rungs`.
std::vector<Advice::Prospect> worth_resuming(const Layout& layout, const History& history,
                                             const Observations& observations, Surrogate surrogate,
                                             const std::vector<std::int64_t>& rungs, Random& random);

/// The first rung whose losses are correlated enough with the final ones to stop a trial for.
std::int64_t first_telling_rung(const gp::Kernel& kernel, const std::vector<std::int64_t>& rungs);

}  // namespace ratchet::search

#pragma once

#include <vector>

#include "model/surrogate.hpp"

namespace ratchet::search {

/// The best trial of each valley of the predicted loss, best first. Two trials are in different valleys if
/// the straight way from the worse to the better leads uphill. Dents in the plateau of the worst trials,
/// where failed ones lie, do not count.
std::vector<Rated> valleys(const Layout& layout, const Surrogate& surrogate, std::size_t most);

}  // namespace ratchet::search

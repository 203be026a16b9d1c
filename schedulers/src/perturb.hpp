#pragma once

#include "space/layout.hpp"

namespace ratchet::schedulers {

/// A clone's point. Each parameter is drawn anew with the given chance. Otherwise a number moves up or down
/// by a tenth of its range (a step at least), and a choice stays.
search::Point perturb(const search::Layout& layout, const search::Point& point, double resample_probability,
                      search::Random& random);

}  // namespace ratchet::schedulers

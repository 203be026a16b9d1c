#pragma once

#include <string>
#include <vector>

namespace ratchet::script {

/// Those of `parameters` that these lines of code give to an optimiser, and then lose by restoring its state.
std::vector<std::string> lost_to_optimiser(const std::vector<std::string>& lines,
                                           const std::vector<std::string>& parameters);

}  // namespace ratchet::script

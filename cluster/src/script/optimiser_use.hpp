#pragma once

#include <string>
#include <vector>

#include "script/code_traits.hpp"

namespace ratchet::script {

/// What these lines of code do with each of `parameters` that they give to an optimiser which they restore.
CodeTraits::AfterRestore optimiser_use_of(const std::vector<std::string>& lines,
                                          const std::vector<std::string>& parameters);

}  // namespace ratchet::script

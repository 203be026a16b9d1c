#pragma once

#include <string>
#include <vector>

#include "script/code_traits.hpp"

namespace ratchet::script {

/// What these lines of code do with RATCHET_ITERATION or `ratchet.iteration()`. It is never `unknown`.
CodeTraits::Iteration iteration_use_of(const std::vector<std::string>& lines);

}  // namespace ratchet::script

#pragma once

#include <string>
#include <vector>

#include "script/code_traits.hpp"

namespace ratchet::script {

/// Which weights these lines of code would save at their end. Text can prove little, so the answer is never
/// `best`, and it is `last` only if nothing hints that other weights are kept.
CodeTraits::FinalWeights final_weights_of(const std::vector<std::string>& lines);

}  // namespace ratchet::script

#pragma once

#include "script/code_traits.hpp"
#include "script/setup.hpp"

namespace ratchet::script {

/// Reads the commands, and the project's code that they name. The working folder is the project's.
CodeTraits read_code(const Setup& setup);

}  // namespace ratchet::script

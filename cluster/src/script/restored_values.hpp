#pragma once

#include <string>

#include "script/code_lines.hpp"
#include "script/code_traits.hpp"

namespace ratchet::script {

/// Whether the code restores through one of Ratchet's callbacks, which keep a clone's own values.
bool restores_by_callback(const Lines& lines);

/// What becomes of a parameter's value when this code restores a checkpoint that was saved with another.
AfterRestore after_restore(const Lines& lines, const std::string& parameter);

}  // namespace ratchet::script

#pragma once

#include <span>

#include <ratchet/trainable.hpp>

namespace ratchet::runner {

/// Runs one trial in this process, as the command line says, and returns the exit status. What a hook throws
/// is not caught, so a debugger stops where it was thrown.
int run_by_hand(std::span<const char* const> arguments, const detail::Program& program);

}  // namespace ratchet::runner

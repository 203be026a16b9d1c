#pragma once

#include <ratchet/experiment.hpp>

#include "os/command.hpp"

namespace ratchet::head {

/// Gives each git import that has no `commit` the one that its revision stands for now. It blocks while it
/// asks the repositories, for half a minute each at most. Throws std::runtime_error with the cause.
void pin_imports(Experiment& experiment, const os::Interruption* interruption);

}  // namespace ratchet::head

#pragma once

#include <string>

#include "messages/plan.hpp"

namespace ratchet::script {

/// What a worker passes to `serve`, as one argument.
std::string setup_argument(const Plan& plan, const Script& script, bool spot);

/// Is the runner of one attempt at a `command`: speaks the runner protocol to the worker that started this
/// process, and runs the script in the same process group.
[[noreturn]] void serve(const std::string& argument);

}  // namespace ratchet::script

#pragma once

#include <string>

namespace ratchet::script {

/// Is the runner of one attempt at a `command`: speaks the runner protocol to the worker that started this
/// process, and runs the script in the same process group. `argument` is a `Setup` as JSON.
[[noreturn]] void serve(const std::string& argument);

}  // namespace ratchet::script

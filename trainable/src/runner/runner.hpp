#pragma once

#include <ratchet/trainable.hpp>

namespace ratchet::runner {

/// Obeys the worker at the other end of `socket` until that closes or a hook throws, and then exits.
[[noreturn]] void serve_worker(int socket, const detail::Program& program);

}  // namespace ratchet::runner

#pragma once

#include "script/setup.hpp"

namespace ratchet::script {

/// Whether the code that the commands run goes back to its best weights when its training ends, in one of
/// the ways that frameworks teach. Nothing that it writes or prints need show that.
bool restores_best_weights(const Setup& setup);

}  // namespace ratchet::script

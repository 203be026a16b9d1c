#pragma once

#include <string>

#include "core/scope.hpp"

namespace ratchet::core {

/// For an experiment that has a trial to place and none running: why. Empty if that will pass in a moment.
std::string why_nothing_runs(const Scope& scope, bool pool_is_shared);

}  // namespace ratchet::core

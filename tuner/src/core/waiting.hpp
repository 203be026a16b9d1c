#pragma once

#include <string>

#include "core/kept_environments.hpp"
#include "core/rules.hpp"
#include "core/supply.hpp"

namespace ratchet::core {

/// Says why an experiment that has a trial to place runs none. It says nothing if that will pass in a moment.
std::string why_nothing_runs(const Rules& rules, const Pool& pool, const KeptEnvironments& kept,
                             const Supply& supply, bool pool_is_shared);

}  // namespace ratchet::core

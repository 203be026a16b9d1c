#pragma once

#include <string>

#include <ratchet/config.hpp>

#include "script/setup.hpp"

namespace ratchet::script {

/// A clone goes on from a checkpoint that was saved under another config, and restoring it may bring that
/// config's values back. This throws `Ambiguity` unless the script's user rules that out, or its code does,
/// which the Python package `ratchet._clones` reads. `saved` is the checkpoint's config, as JSON.
void check_inherited_config(const Setup& setup, const std::string& saved, const Config& own);

}  // namespace ratchet::script

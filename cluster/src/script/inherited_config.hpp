#pragma once

#include <string>

#include <ratchet/config.hpp>

#include "messages/plan.hpp"

namespace ratchet::script {

/// A clone goes on from a checkpoint that was saved under another config, and restoring it may bring that
/// config's values back. Nothing outside a script shows whether it does, so this throws `Ambiguity` unless
/// the user has ruled it out. `saved` is the checkpoint's config, as JSON.
///
/// A file with `pbt` is asked before it starts. This is for a scheduler that is set later, or is the user's
/// own.
void check_inherited_config(const Script& script, const std::string& saved, const Config& own);

}  // namespace ratchet::script

#pragma once

#include <filesystem>

namespace ratchet::os {

/// An installation of this program that runs on any Linux of this architecture, in any image that has
/// /bin/sh: `bin/ratchet` starts it through its own copy of the loader and of every library. It is made
/// inside `parent` unless it is there already, and several processes may ask at once. Returns its folder,
/// whose name changes with the program.
std::filesystem::path bundle(const std::filesystem::path& parent);

}  // namespace ratchet::os

#pragma once

#include <filesystem>

#include "os/file.hpp"
#include "script/code_traits.hpp"
#include "script/setup.hpp"

// Scripts store absolute paths in their state, so a restored folder needs the path that it was saved under.
// That path lies in a *holder*, a folder in /tmp, which has one tenant at a time.
namespace ratchet::script {

/// A rename is quick, however much the folder holds. Whoever removes `bin` does the rest.
void discard(const std::filesystem::path& folder, const std::filesystem::path& bin);

enum class IfTaken { wait, give_up };

/// Puts `folder` at `place` in a holder, as a link if that is on another disk. The place is the caller's
/// while the descriptor is open; none if it has failed. What an earlier tenant has left goes to `bin`.
os::Descriptor move_in(const std::filesystem::path& folder, const std::filesystem::path& place,
                       const std::filesystem::path& bin, IfTaken if_taken);

/// Makes `setup.state_alias` the script's `setup.state`, if the script could tell them apart. It uses a
/// private mount where that is safe. Otherwise it waits until the place is free, and returns its tenancy.
os::Descriptor take_alias(Setup& setup, const CodeTraits& code, const std::filesystem::path& work_dir);

}  // namespace ratchet::script

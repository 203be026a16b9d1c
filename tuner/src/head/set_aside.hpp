#pragma once

#include <filesystem>
#include <vector>

#include "core/writes.hpp"
#include "store/folder.hpp"

// A head deletes only what its database accounts for. A database that has lost its newest commits looks just
// like one whose head was killed before it made them, so everything else is kept for the user.
namespace ratchet::head {

/// The folders of the trials and checkpoints that have no row. A name that Ratchet would not give is the
/// user's, and is left out.
std::vector<std::filesystem::path> unrecorded_folders(const store::Folder& folder,
                                                      const core::Stored& stored);

/// Moves these paths into a new folder `set-aside/<n>`, where they keep their places, and returns that.
std::filesystem::path set_aside(const store::Folder& folder, const std::vector<std::filesystem::path>& paths);

}  // namespace ratchet::head

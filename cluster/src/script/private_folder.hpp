#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace ratchet::script {

/// For `workdir: private`: makes the project's files readable from a trial's own folder, under their own
/// names. Folders are made anew, and models and small files copied, so that writing to them reaches nobody
/// else. Large data is linked. Entries that `folder` has already stay. Returns the relative paths that it has
/// made.
std::set<std::string> mirror_project(const std::filesystem::path& project,
                                     const std::filesystem::path& folder);

/// Whether this is a link to a folder that holds it.
bool leads_up(const std::filesystem::directory_entry& entry);

/// Whether this is an experiment's or a head's folder, or the usual place of those.
bool is_ratchets_own(const std::filesystem::path& folder);

}  // namespace ratchet::script

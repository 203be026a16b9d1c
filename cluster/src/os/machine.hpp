#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "messages/ids.hpp"
#include "messages/resources.hpp"

namespace ratchet::os {

std::string host_name();

/// What this process may use: its affinity, within the quota of its cgroup.
Milli usable_cpus();

/// The machine's memory in bytes, within the limit of this process's cgroup.
std::uint64_t usable_memory();

/// How many files this process may have open.
std::int64_t most_open_files();

/// Whether this process was started from a `bundle`.
bool is_bundled();

/// For a bundle, its launcher.
std::filesystem::path this_executable();

/// What to start for another process of this very release, even if the executable has been replaced since.
std::filesystem::path this_release();

/// The folder whose bin/ holds this executable: an installation's prefix, or a build folder.
inline std::filesystem::path installation() { return this_executable().parent_path().parent_path(); }

/// Raises the limit on open files as far as it may go: each worker and runner takes a few.
void allow_many_files();

std::uint64_t random_bits();

}  // namespace ratchet::os

#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>

#include "messages/manifest.hpp"

// Reading a folder into a manifest. A link that leaves it, a device or a pipe, or a manifest with a problem,
// is a std::runtime_error.
namespace ratchet::transfer {

/// The entry for what is at `folder / path`, given its lstat(2), without a hash. A link that names a place
/// inside the folder gets the direct relative path there, so that it works in any copy.
ManifestEntry describe(const std::filesystem::path& folder, std::string path, const struct stat& status);

/// Hashes every file, and also gives their stream if the folder is small.
Contents pack(const std::filesystem::path& folder);

/// None if that would take long, because the folder is large or has many files.
std::optional<Contents> pack_if_quick(const std::filesystem::path& folder);

}  // namespace ratchet::transfer

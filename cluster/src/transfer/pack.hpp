#pragma once

#include <filesystem>
#include <optional>

#include "messages/manifest.hpp"

// Reading a folder into a manifest. A link, a device or a pipe in it, or a manifest with a problem, is a
// std::runtime_error.
namespace ratchet::transfer {

/// Hashes every file, and also gives their stream if the folder is small.
Contents pack(const std::filesystem::path& folder);

/// None if that would take long, because the folder is large or has many files.
std::optional<Contents> pack_if_quick(const std::filesystem::path& folder);

}  // namespace ratchet::transfer

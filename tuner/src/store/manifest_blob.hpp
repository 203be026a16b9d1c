#pragma once

#include <string>
#include <string_view>

#include "messages/manifest.hpp"

namespace ratchet::store {

/// For each entry: its kind, size, high hash and low hash as 64-bit little-endian words, its path, and a NUL.
std::string to_blob(const Manifest& manifest);

/// Throws std::runtime_error if the blob is damaged, or names a path outside its folder.
Manifest manifest_from(std::string_view blob);

}  // namespace ratchet::store

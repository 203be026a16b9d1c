#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ratchet {

/// XXH3, 128 bits.
struct Hash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  friend auto operator<=>(const Hash&, const Hash&) = default;
};

struct ManifestEntry {
  enum class Kind { file, folder, link };

  std::string path;  ///< relative, with `/` between its parts; any bytes but NUL
  Kind kind = Kind::file;
  std::uint64_t size = 0;
  Hash hash;
  unsigned mode = 0644;       ///< the nine bits of permission
  std::int64_t modified = 0;  ///< nanoseconds of Unix time; 0 if that is not known
  std::string target;         ///< of a link

  bool operator==(const ManifestEntry&) const = default;
};

/// What a folder holds, sorted by path, so that a folder comes before its contents.
/// The folder's *stream* is the bytes of its files, joined in this order.
using Manifest = std::vector<ManifestEntry>;

inline constexpr std::size_t kMaxCheckpointFiles = 100'000;
inline constexpr std::size_t kMaxManifestPathBytes = 32 << 20;

/// A folder whose stream and paths fit in this many bytes travels inside the message that names it.
inline constexpr std::uint64_t kSmallFolderBytes = 64 << 10;

/// A folder as a message carries it. Copies are cheap.
struct Contents {
  std::shared_ptr<const Manifest> manifest;   ///< never null
  std::shared_ptr<const std::string> stream;  ///< null unless the folder is small
};

std::uint64_t stream_size(const Manifest& manifest);

/// Why a manifest must be refused, if it must: a path that could leave its folder, is out of order, comes
/// twice, is too long or has no parent in the manifest; a link that could leave it; too many files; sizes
/// that overflow.
std::optional<std::string> problem_with(const Manifest& manifest);

}  // namespace ratchet

#include "transfer/pack.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "os/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::transfer {
namespace {

namespace fs = std::filesystem;
using Kind = ManifestEntry::Kind;

constexpr std::size_t kFewEntries = 32;

// Stops after `limit` entries and one more.
Manifest list(const fs::path& folder, std::size_t limit) {
  Manifest manifest;
  const std::size_t root = (folder / "").native().size();
  for (const fs::directory_entry& found : fs::recursive_directory_iterator(folder)) {
    ManifestEntry entry{found.path().native().substr(root)};
    struct stat status {};
    if (::lstat(found.path().c_str(), &status) != 0) os::throw_errno("cannot read " + found.path().string());
    if (S_ISDIR(status.st_mode)) {
      entry.kind = Kind::folder;
    } else if (S_ISREG(status.st_mode)) {
      entry.kind = (status.st_mode & S_IXUSR) != 0 ? Kind::executable : Kind::file;
      entry.size = static_cast<std::uint64_t>(status.st_size);
    } else {
      throw std::runtime_error("`" + entry.path +
                               (S_ISLNK(status.st_mode) ? "` is a link" : "` is a special file") +
                               ", but only files and folders can be sent to another machine");
    }
    manifest.push_back(std::move(entry));
    if (manifest.size() > limit) break;
  }
  std::ranges::sort(manifest, {}, &ManifestEntry::path);
  return manifest;
}

bool is_small(const Manifest& manifest) {
  std::uint64_t bytes = stream_size(manifest);
  for (const ManifestEntry& entry : manifest) bytes += entry.path.size();
  return manifest.size() <= kFewEntries && bytes <= kSmallFolderBytes;
}

Contents read(const fs::path& folder, Manifest manifest) {
  if (const auto problem = problem_with(manifest)) throw std::runtime_error(*problem);
  std::shared_ptr<std::string> stream = is_small(manifest) ? std::make_shared<std::string>() : nullptr;
  Hasher hasher;
  for (ManifestEntry& entry : manifest) {
    if (entry.kind == Kind::folder) continue;
    std::uint64_t size = 0;
    if (stream) {
      std::string bytes(entry.size, '\0');
      size = os::File(folder / entry.path, O_RDONLY).read_at(0, bytes.data(), bytes.size());
      hasher.add(bytes);
      *stream += bytes;
    } else {
      size = hasher.add_file(folder / entry.path);
    }
    if (size != entry.size) throw std::runtime_error("`" + entry.path + "` changed while it was being read");
    entry.hash = hasher.finish();
  }
  return {std::make_shared<Manifest>(std::move(manifest)), std::move(stream)};
}

}  // namespace

Contents pack(const fs::path& folder) { return read(folder, list(folder, 2 * kMaxCheckpointFiles)); }

std::optional<Contents> pack_if_quick(const fs::path& folder) {
  Manifest manifest = list(folder, kFewEntries);
  if (!is_small(manifest)) return std::nullopt;
  return read(folder, std::move(manifest));
}

}  // namespace ratchet::transfer

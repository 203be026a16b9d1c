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

std::string target_of(const fs::path& folder, const fs::path& link) {
  std::error_code gone;
  const fs::path target = fs::read_symlink(folder / link, gone);
  const fs::path direct = target.lexically_normal();
  if (target.is_relative()) return std::ranges::count(target, "..") > 0 ? direct : target;
  // A folder on the way may be a link itself, as a job's export is.
  for (fs::path part = link; !part.empty();) {
    part = part.parent_path();
    for (const fs::path& root : {fs::absolute(folder / part), fs::weakly_canonical(folder / part)}) {
      if (*direct.lexically_relative(root).begin() == "..") continue;
      return direct.lexically_relative(
          (root / (part.empty() ? link : link.lexically_relative(part))).parent_path());
    }
  }
  return target;
}

// Stops after `limit` entries and one more.
Manifest list(const fs::path& folder, std::size_t limit) {
  Manifest manifest;
  const std::size_t root = (folder / "").native().size();
  for (const fs::directory_entry& found : fs::recursive_directory_iterator(folder)) {
    struct stat status {};
    if (::lstat(found.path().c_str(), &status) != 0) os::throw_errno("cannot read " + found.path().string());
    manifest.push_back(describe(folder, found.path().native().substr(root), status));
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
    if (entry.kind != Kind::file) continue;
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

ManifestEntry describe(const fs::path& folder, std::string path, const struct stat& status) {
  ManifestEntry entry{
      .path = std::move(path), .mode = status.st_mode & 0777, .modified = os::nanoseconds(status.st_mtim)};
  if (S_ISDIR(status.st_mode)) {
    entry.kind = Kind::folder;
  } else if (S_ISLNK(status.st_mode)) {
    entry.kind = Kind::link;
    entry.target = target_of(folder, entry.path);
  } else if (S_ISREG(status.st_mode)) {
    entry.size = static_cast<std::uint64_t>(status.st_size);
  } else {
    throw std::runtime_error(
        "`" + entry.path +
        "` is a special file, but only files, folders and links can be sent to another machine");
  }
  return entry;
}

Contents pack(const fs::path& folder) { return read(folder, list(folder, 2 * kMaxCheckpointFiles)); }

std::optional<Contents> pack_if_quick(const fs::path& folder) {
  Manifest manifest = list(folder, kFewEntries);
  if (!is_small(manifest)) return std::nullopt;
  return read(folder, std::move(manifest));
}

}  // namespace ratchet::transfer

#include "messages/manifest.hpp"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_set>

namespace ratchet {
namespace {

// A link may first climb through its own parents, which are real folders, and must then only descend. So no
// chain of such links leaves the root.
bool stays_inside(const ManifestEntry& link) {
  const std::string closed = link.target + '/';
  std::string_view rest = closed;
  for (auto depth = std::ranges::count(link.path, '/'); depth > 0 && rest.starts_with("../"); --depth)
    rest.remove_prefix(3);
  return !closed.starts_with('/') && !rest.starts_with("../") &&
         rest.find("/../") == std::string_view::npos && closed.find('\0') == std::string::npos;
}

}  // namespace

std::uint64_t stream_size(const Manifest& manifest) {
  std::uint64_t size = 0;
  for (const ManifestEntry& entry : manifest) size += entry.size;
  return size;
}

std::optional<std::string> problem_with(const Manifest& manifest) {
  constexpr std::uint64_t kLargestStream = std::numeric_limits<std::int64_t>::max();
  // What one machine could write, another must be able to, under a root of its own.
  constexpr std::size_t kLongestName = 255;
  constexpr std::size_t kLongestPath = 2048;
  // A path is a known folder and one plain name, so by induction no path leaves the root.
  std::unordered_set<std::string_view> folders;
  std::string_view previous;
  std::size_t files = 0;
  std::size_t path_bytes = 0;
  std::uint64_t size = 0;
  for (const ManifestEntry& entry : manifest) {
    const std::string_view path = entry.path;
    const std::size_t slash = path.rfind('/');
    const std::string_view name = path.substr(slash + 1);
    if (name.empty() || name == "." || name == ".." || name.find('\0') != std::string_view::npos ||
        (slash != std::string_view::npos && !folders.contains(path.substr(0, slash))))
      return "it names a path that is not inside it";
    if (path <= previous) return "its paths are out of order";
    previous = path;
    if (name.size() > kLongestName) return "it has a name of more than 255 bytes, which is the limit";
    if (std::max(path.size(), entry.target.size()) > kLongestPath)
      return "it has a path of more than 2,048 bytes, which is the limit";
    if (entry.kind == ManifestEntry::Kind::link && !stays_inside(entry))
      return "`" + entry.path + "` is a link that leaves the folder, to `" + entry.target + "`";
    if (entry.kind != ManifestEntry::Kind::file && entry.size != 0)
      return "it gives a folder or a link a size";

    if (entry.kind == ManifestEntry::Kind::folder) {
      folders.insert(path);
    } else {
      ++files;
    }
    if (files > kMaxCheckpointFiles) return "it has more than 100,000 files, which is the limit";
    if (folders.size() > kMaxCheckpointFiles) return "it has more than 100,000 folders, which is the limit";
    path_bytes += path.size() + entry.target.size();
    if (path_bytes > kMaxManifestPathBytes) return "its paths add up to more than 32 MiB, which is the limit";
    if (entry.size > kLargestStream - size) return "its size is impossible";
    size += entry.size;
  }
  return std::nullopt;
}

}  // namespace ratchet

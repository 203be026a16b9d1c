#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "os/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::transfer {

/// A file is not what its manifest says.
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A folder on this machine, and what it is believed to hold.
struct LocalFolder {
  std::filesystem::path folder;
  std::shared_ptr<const Manifest> manifest;
};

/// Part of a folder's stream.
struct Span {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// Fills a new folder from a manifest without problems, and checks each file against its hash.
class FolderWriter {
 public:
  /// The folder's parent must exist. If `write_through`, the disk is kept busy, since a sync will follow.
  FolderWriter(LocalFolder target, bool write_through);

  /// Makes the folders, and copies each file that is intact in one of `known`. Returns what is still missing.
  std::vector<Span> begin(const std::vector<LocalFolder>& known);

  /// Takes the next bytes of those spans. Throws DamagedFile.
  void write(std::string_view bytes);

 private:
  os::File create(const ManifestEntry& entry) const;
  bool copy(const std::filesystem::path& source, const ManifestEntry& entry);
  void finish_if_whole() const;
  void append(os::File& file, std::string_view bytes);

  LocalFolder target_;
  bool write_through_;
  Hasher hasher_;
  std::vector<const ManifestEntry*> missing_;
  std::size_t next_ = 0;
  std::optional<os::File> file_;
  std::uint64_t written_ = 0;
  std::uint64_t unsynced_ = 0;
};

/// Makes a folder or a link. For a file it does nothing, and returns false.
bool create_unless_file(const std::filesystem::path& folder, const ManifestEntry& entry);

/// Gives a folder's entries their modes and times, once all are written. Their owner can always read and
/// remove them. A file system that keeps no modes or times is left as it is.
void set_modes_and_times(const std::filesystem::path& folder, const Manifest& manifest);

/// Copies what a manifest lists, with its modes and times. It checks no hash, and a missing file becomes an
/// empty one. `to` may exist.
void copy_folder(const LocalFolder& from, const std::filesystem::path& to);

/// Writes a small folder. Throws DamagedFile.
void unpack(const Contents& contents, const std::filesystem::path& folder);

}  // namespace ratchet::transfer

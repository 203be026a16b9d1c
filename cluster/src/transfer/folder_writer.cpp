#include "transfer/folder_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <system_error>
#include <utility>

namespace ratchet::transfer {

namespace fs = std::filesystem;

FolderWriter::FolderWriter(LocalFolder target, bool write_through)
    : target_(std::move(target)), write_through_(write_through) {}

os::File FolderWriter::create(const ManifestEntry& entry) const {
  return {target_.folder / entry.path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600};
}

std::vector<Span> FolderWriter::begin(const std::vector<LocalFolder>& known) {
  std::multimap<Hash, std::pair<const LocalFolder*, const ManifestEntry*>> copies;
  for (const LocalFolder& holding : known) {
    for (const ManifestEntry& entry : *holding.manifest) {
      if (entry.size > 0) copies.emplace(entry.hash, std::pair(&holding, &entry));
    }
  }

  // A source that fails is forgotten, since thousands of files may be equal.
  const auto is_copied = [&](const ManifestEntry& entry) {
    for (auto found = copies.find(entry.hash); found != copies.end(); found = copies.find(entry.hash)) {
      if (copy(found->second.first->folder / found->second.second->path, entry)) return true;
      copies.erase(found);
    }
    return false;
  };

  fs::create_directory(target_.folder);
  std::vector<Span> spans;
  std::uint64_t offset = 0;
  for (const ManifestEntry& entry : *target_.manifest) {
    if (create_unless_file(target_.folder, entry)) continue;
    if (entry.size == 0) {
      create(entry);
    } else if (!is_copied(entry)) {
      missing_.push_back(&entry);
      if (spans.empty() || spans.back().offset + spans.back().length != offset) spans.push_back({offset, 0});
      spans.back().length += entry.size;
    }
    offset += entry.size;
  }
  finish_if_whole();
  return spans;
}

void FolderWriter::finish_if_whole() const {
  if (next_ == missing_.size()) set_modes_and_times(target_.folder, *target_.manifest);
}

// A copy and not a link, so that damage to one checkpoint cannot reach another.
bool FolderWriter::copy(const fs::path& source, const ManifestEntry& entry) {
  std::optional<os::File> from;
  try {
    from.emplace(source, O_RDONLY | O_NONBLOCK);
  } catch (const std::system_error&) {
    return false;  // it has been moved or pruned
  }
  os::File to = create(entry);
  std::string buffer(std::min<std::uint64_t>(entry.size, kChunkBytes), '\0');
  std::uint64_t size = 0;
  const auto read = [&]() -> std::size_t {
    try {
      return from->read_at(size, buffer.data(), buffer.size());
    } catch (const std::system_error&) {
      return 0;  // damage to an older checkpoint is no fault of this one
    }
  };
  while (const std::size_t count = read()) {
    append(to, {buffer.data(), count});
    size += count;
  }
  return hasher_.finish() == entry.hash && size == entry.size;
}

void FolderWriter::append(os::File& file, std::string_view bytes) {
  constexpr std::uint64_t kSyncStride = 8 << 20;
  file.write(bytes);
  hasher_.add(bytes);
  unsynced_ += bytes.size();
  if (!write_through_ || unsynced_ < kSyncStride) return;
  file.start_sync();
  // A huge file would crowd out the trials' data, and finding new memory for it takes longer than writing it.
  constexpr std::uint64_t kHuge = 256 << 20;
  if (const std::uint64_t size = file.size(); size > kHuge) file.release(size - 8 * kSyncStride);
  unsynced_ = 0;
}

void FolderWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ManifestEntry& entry = *missing_.at(next_);
    if (!file_) file_ = create(entry);
    const std::string_view part = bytes.substr(0, entry.size - written_);
    append(*file_, part);
    bytes.remove_prefix(part.size());
    written_ += part.size();
    if (written_ < entry.size) return;
    if (hasher_.finish() != entry.hash) throw DamagedFile("`" + entry.path + "` does not match its hash");
    file_.reset();
    written_ = 0;
    ++next_;
    finish_if_whole();
  }
}

bool create_unless_file(const fs::path& folder, const ManifestEntry& entry) {
  if (entry.kind == ManifestEntry::Kind::folder) fs::create_directory(folder / entry.path);
  if (entry.kind == ManifestEntry::Kind::link) fs::create_symlink(entry.target, folder / entry.path);
  return entry.kind != ManifestEntry::Kind::file;
}

void set_modes_and_times(const fs::path& folder, const Manifest& manifest) {
  for (const ManifestEntry& entry : manifest) {
    const fs::path path = folder / entry.path;
    if (entry.kind != ManifestEntry::Kind::link)
      ::chmod(path.c_str(), (entry.mode & 0777) | (entry.kind == ManifestEntry::Kind::folder ? 0700 : 0400));
    if (entry.modified <= 0) continue;
    const std::array<timespec, 2> times{
        {{0, UTIME_OMIT},
         {entry.modified / os::kNanosecondsPerSecond, entry.modified % os::kNanosecondsPerSecond}}};
    ::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }
}

void copy_folder(const LocalFolder& from, const fs::path& to) {
  fs::create_directory(to);
  for (const ManifestEntry& entry : *from.manifest) {
    if (create_unless_file(to, entry)) continue;
    if (std::error_code unreadable;
        fs::is_regular_file(fs::symlink_status(from.folder / entry.path, unreadable))) {
      fs::copy_file(from.folder / entry.path, to / entry.path);
    } else {
      const os::File empty(to / entry.path, O_WRONLY | O_CREAT);
    }
  }
  set_modes_and_times(to, *from.manifest);
}

void unpack(const Contents& contents, const fs::path& folder) {
  FolderWriter writer({folder, contents.manifest}, false);
  writer.begin({});
  writer.write(*contents.stream);
}

}  // namespace ratchet::transfer

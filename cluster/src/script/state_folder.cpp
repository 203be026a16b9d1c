#include "script/state_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "os/loop.hpp"
#include "transfer/folder_writer.hpp"
#include "transfer/pack.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;
using Kind = ManifestEntry::Kind;

/// A kernel stamps files by a clock that ticks at least this often.
constexpr Seconds kFileClockTick = 0.012;
/// A larger file is sampled at its start and its end, and never counts as the same.
constexpr std::uint64_t kWholeSample = 256 << 10;

Seconds age_of(const timespec& time) {
  return os::unix_time() - 1e-9 * static_cast<double>(os::nanoseconds(time));
}

/// Of the file's first `size` bytes.
Hash sample_of(const os::Descriptor& file, std::uint64_t size) {
  transfer::Hasher hasher;
  const auto add = [&](std::uint64_t offset, std::uint64_t length) {
    std::string bytes(length, '\0');
    const ssize_t count = ::pread(file.get(), bytes.data(), length, static_cast<off_t>(offset));
    hasher.add({bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
  };
  add(0, size <= kWholeSample ? size : kWholeSample / 2);
  if (size > kWholeSample) add(size - kWholeSample / 2, kWholeSample / 2);
  return hasher.finish();
}

// A read lease is refused while anyone has the file open for writing.
bool is_open_for_writing(const os::Descriptor& file) {
  if (::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  ::fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

bool is_same_file(const StateFolder::Stamp& one, const StateFolder::Stamp& other) {
  return one.entry.kind == Kind::folder ? other.entry.kind == Kind::folder : one == other;
}

Manifest manifest_of(const StateFolder::Listing& listing) {
  Manifest manifest;
  for (const auto& [name, stamp] : listing) manifest.push_back(stamp.entry);
  return manifest;
}

}  // namespace

void copy_state(const fs::path& from, const fs::path& to) {
  transfer::copy_folder({from, std::make_shared<Manifest>(manifest_of(StateFolder::list(from)))}, to);
}

StateFolder::StateFolder(fs::path path, std::set<std::string> grafts, const std::set<std::string>& borrowed)
    : path_(std::move(path)), grafts_(std::move(grafts)) {
  for (const auto& [name, stamp] : list(path_, grafts_)) {
    if (borrowed.contains(name)) borrowed_[name] = stamp;
  }
  look();
  for (auto& [name, sample] : samples_) sample.is_recent = sample.is_recent && sample.size == 0;
}

StateFolder::Listing StateFolder::list(const fs::path& folder, const std::set<std::string>& grafts) {
  Listing listing;
  for (std::vector<std::string> prefixes{""}; !prefixes.empty();) {
    const std::string prefix = std::move(prefixes.back());
    prefixes.pop_back();
    std::error_code gone;
    for (fs::directory_iterator found(folder / prefix, gone), end; !gone && found != end;
         found.increment(gone)) {
      std::string name = prefix + found->path().filename().native();
      struct stat status {};
      if ((grafts.contains(name) ? ::stat : ::lstat)(found->path().c_str(), &status) != 0) continue;
      if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) continue;
      if (found->path().filename() == "__pycache__") continue;
      if (S_ISDIR(status.st_mode)) prefixes.push_back(name + '/');
      listing[name] = {transfer::describe(folder, name, status), status.st_ino};
      if (listing.size() > 2 * kMaxCheckpointFiles)
        throw std::runtime_error(folder.string() + " has more than 100,000 files, which is the limit");
    }
  }
  return listing;
}

std::vector<FileChange> StateFolder::look() {
  Listing now = list(path_, grafts_);
  // A folder's contents follow it in the order of paths, so a borrowed folder is judged after them.
  for (auto entry = borrowed_.rbegin(); entry != borrowed_.rend(); ++entry) {
    const auto found = now.find(entry->first);
    const auto inside = now.lower_bound(entry->first + '/');
    const bool holds_more = inside != now.end() && inside->first.starts_with(entry->first + '/');
    if (found != now.end() && is_same_file(found->second, entry->second) && !holds_more) now.erase(found);
  }

  std::map<std::uint64_t, std::string> gone;  // by inode
  for (const auto& [name, stamp] : listing_) {
    if (!now.contains(name) || now.at(name).inode != stamp.inode) gone[stamp.inode] = name;
  }
  std::vector<FileChange> changes;
  for (const auto& [name, stamp] : now) {
    if (stamp.entry.kind == Kind::folder) continue;
    const auto before = listing_.find(name);
    std::optional<FileChange> change = examine(stamp, before == listing_.end() || before->second != stamp);
    if (!change) continue;
    if (gone.contains(stamp.inode)) change->renamed_from = gone.at(stamp.inode);
    uncopied_.insert(name);
    changes.push_back(std::move(*change));
  }
  for (const auto& [name, stamp] : listing_) {
    if (now.contains(name) || stamp.entry.kind == Kind::folder) continue;
    samples_.erase(name);
    uncopied_.erase(name);
    changes.push_back({name, FileChange::Kind::removed, 0, os::now()});
  }
  listing_ = std::move(now);
  return changes;
}

std::optional<FileChange> StateFolder::examine(const Stamp& stamp, bool has_new_stamp) {
  const ManifestEntry& entry = stamp.entry;
  const auto known = samples_.find(entry.path);
  const Sample old = known == samples_.end() ? Sample() : known->second;
  if (!has_new_stamp && !old.is_open && !old.is_recent) return std::nullopt;

  FileChange change{entry.path, FileChange::Kind::replaced, entry.size, os::now()};
  const os::Descriptor file(
      ::open((path_ / entry.path).c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return has_new_stamp ? std::optional(change) : std::nullopt;
  change.written_at -= std::max(0.0, age_of(status.st_ctim));

  // If it has changed since it was listed, it is still being written.
  if (is_open_for_writing(file) || os::nanoseconds(status.st_mtim) != entry.modified ||
      std::cmp_not_equal(status.st_size, entry.size)) {
    samples_[entry.path].is_open = true;
    change.kind = FileChange::Kind::open;
    return has_new_stamp ? std::optional(change) : std::nullopt;
  }
  const Sample sample{entry.size, sample_of(file, entry.size), false,
                      std::abs(age_of(status.st_mtim)) < kFileClockTick};
  samples_[entry.path] = sample;
  const bool is_same = sample.size == old.size && sample.hash == old.hash;
  if (is_same && !has_new_stamp && !old.is_open) return std::nullopt;
  if (is_same && sample.size <= kWholeSample) change.kind = FileChange::Kind::same;
  if (old.size > 0 && sample.size > old.size && sample_of(file, old.size) == old.hash)
    change.kind = FileChange::Kind::grew;
  return change;
}

bool StateFolder::copy_to(const fs::path& to, const fs::path& last_copy) {
  const Manifest manifest = manifest_of(listing_);
  if (std::ranges::count(manifest, Kind::folder, &ManifestEntry::kind) == std::ssize(manifest)) return false;
  if (const std::optional<std::string> problem = problem_with(manifest))
    throw std::runtime_error("its checkpoint cannot be used: " + *problem);
  return copy_as_it_is(to, last_copy);
}

bool StateFolder::copy_as_it_is(const fs::path& to, const fs::path& last_copy) {
  const Manifest manifest = manifest_of(listing_);
  fs::create_directory(to);
  for (const ManifestEntry& entry : manifest) {
    if (transfer::create_unless_file(to, entry)) continue;
    const fs::path target = to / entry.path;
    if (!uncopied_.contains(entry.path) && ::link((last_copy / entry.path).c_str(), target.c_str()) == 0)
      continue;
    std::error_code error;
    fs::copy_file(path_ / entry.path, target, error);
    if (!error) continue;
    fs::remove_all(to);
    // The standard library takes a file that shrinks for an error too.
    if (error != std::errc::no_space_on_device && error.value() != EDQUOT &&
        error != std::errc::permission_denied)
      return false;
    throw std::system_error(error, "cannot copy " + (path_ / entry.path).string());
  }
  transfer::set_modes_and_times(to, manifest);
  uncopied_.clear();
  return true;
}

}  // namespace ratchet::script

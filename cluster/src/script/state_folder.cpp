#include "script/state_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/loop.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

/// A kernel stamps files by a clock that ticks at least this often.
constexpr Seconds kFileClockTick = 0.012;
constexpr useconds_t kClaimInterval = 20'000;
const std::string kInUse = "in use\n";

/// Sorted. What vanishes meanwhile is left out.
std::set<fs::path> everything_in(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (paths.size() > 2 * kMaxCheckpointFiles)
      throw std::runtime_error(folder.string() + " has more than 100,000 files, which is the limit");
    paths.insert(entry->path());
  }
  return paths;
}

std::vector<fs::path> entries_of(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

std::string text_of(const Fingerprint& fingerprint) {
  return fmt::format("{:016x}{:016x}\n", fingerprint.names_sizes_and_times.high,
                     fingerprint.names_sizes_and_times.low);
}

}  // namespace

StateFolder::StateFolder(fs::path path) : path_(std::move(path)) { fs::create_directories(path_); }

StateFolder::StateFolder(const fs::path& path, const fs::path& restore, const std::string& group) {
  fs::create_directories(path);
  path_ = fs::canonical(path);
  if (*fs::current_path().lexically_relative(path_).begin() != "..")
    throw std::runtime_error(
        "checkpoint.dir holds the folder in which the script runs; give it a folder of its own");

  const os::File& claim =
      claim_.emplace(path_.parent_path() / ("." + path_.filename().string() + ".ratchet"), O_RDWR | O_CREAT);
  const auto claimed = [&] {
    std::string text(64, '\0');
    text.resize(claim.read_at(0, text.data(), text.size()));
    return text;
  };
  for (int tries = 0; ::flock(claim.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (!group.empty() && claimed() == kInUse + group) {
      claim_.reset();
      return;
    }
    if (tries == 0) {
      fmt::print(stderr,
                 "[ratchet: waiting for another trial to leave {}; put {{trial_id}} in checkpoint.dir]\n",
                 path_.string());
    }
    ::usleep(kClaimInterval);
  }
  const std::string last = claimed();
  empty_out(!last.starts_with(kInUse) && last != text_of(fingerprint()));
  write_claim(kInUse);
  if (!restore.empty()) fs::copy(restore, path_, fs::copy_options::recursive);
  if (!group.empty()) write_claim(kInUse + group);
}

void StateFolder::empty_out(bool keep_files) const {
  const std::vector<fs::path> entries = entries_of(path_);
  if (entries.empty()) return;
  if (!keep_files) {
    for (const fs::path& entry : entries) fs::remove_all(entry);
    return;
  }
  fs::path aside;
  for (int number = 1; aside.empty() || !fs::create_directory(aside); ++number)
    aside = fmt::format("{}.old-{}", path_.string(), number);
  for (const fs::path& entry : entries) fs::rename(entry, aside / entry.filename());
  fmt::print(stderr, "[ratchet: what was in {} is now in {}]\n", path_.string(), aside.string());
}

void StateFolder::write_claim(const std::string& text) {
  if (!claim_) return;
  if (::ftruncate(claim_->descriptor(), 0) != 0 || ::lseek(claim_->descriptor(), 0, SEEK_SET) != 0)
    os::throw_errno("cannot write beside " + path_.string());
  claim_->write(text);
}

void StateFolder::release() {
  if (claim_) write_claim(text_of(fingerprint()));
}

Fingerprint StateFolder::fingerprint() const {
  Fingerprint fingerprint;
  transfer::Hasher hasher;
  const double now = os::unix_time();
  for (const fs::path& path : everything_in(path_)) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    hasher.add(fmt::format("{} {} {} {}.{}\n", path.string(), status.st_ino, status.st_size,
                           status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
    const double written_at =
        static_cast<double>(status.st_mtim.tv_sec) + 1e-9 * static_cast<double>(status.st_mtim.tv_nsec);
    fingerprint.recent = fingerprint.recent || std::abs(now - written_at) < kFileClockTick;
    fingerprint.written_at = std::max(fingerprint.written_at, written_at);
    fingerprint.empty = false;
  }
  fingerprint.names_sizes_and_times = hasher.finish();
  return fingerprint;
}

// A read lease is refused while anyone has the file open for writing. It ends with the descriptor.
bool StateFolder::being_written() const {
  for (const fs::path& path : everything_in(path_)) {
    const os::Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file && ::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN) return true;
  }
  return false;
}

bool StateFolder::copy_to(const fs::path& to, const Fingerprint& seen) const {
  std::error_code error;
  for (const fs::path& path : everything_in(path_)) {
    const fs::path target = to / path.lexically_relative(path_);
    std::error_code gone;
    const fs::file_status status = fs::status(path, gone);
    if (fs::is_directory(status)) fs::create_directory(target, error);
    if (fs::is_regular_file(status)) fs::copy_file(path, target, error);
    if (error) break;
  }
  if (fingerprint().same_as(seen)) {
    if (error) throw std::system_error(error, "cannot copy " + path_.string());
    return true;
  }
  for (const fs::path& entry : entries_of(to)) fs::remove_all(entry);
  return false;
}

}  // namespace ratchet::script

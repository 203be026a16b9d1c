#include "worker/state_place.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include <fmt/format.h>

#include "os/scratch.hpp"
#include "script/memo.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

const fs::path kParent = "/tmp";
constexpr std::string_view kPrefix = "ratchet-trial-";

/// None unless the folder is this user's own, and no other process holds it.
os::Descriptor lock(const fs::path& folder) {
  os::Descriptor held(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat ours {};
  struct stat named {};
  const bool is_locked = held && ::fstat(held.get(), &ours) == 0 && ours.st_uid == ::geteuid() &&
                         ::flock(held.get(), LOCK_EX | LOCK_NB) == 0 &&
                         ::lstat(folder.c_str(), &named) == 0 && named.st_ino == ours.st_ino;
  return is_locked ? std::move(held) : os::Descriptor();
}

/// A rename is quick, however much the folder holds. Whoever removes `bin` does the rest.
void discard(const fs::path& folder, const fs::path& bin) {
  if (std::rename(folder.c_str(), bin.c_str()) != 0) os::remove_quietly(folder);
}

}  // namespace

StatePlace::StatePlace(const msg::Start& start, const fs::path& work_dir,
                       const std::optional<fs::path>& restored)
    : path_(work_dir / "checkpoint"),
      work_dir_(work_dir),
      token_(script::Memo::from_json(start.memo).path_token) {
  if (token_ == 0) token_ = static_cast<std::uint64_t>(start.attempt);
  fs::create_directories(work_dir);
  restored ? fs::rename(*restored, path_) : void(fs::create_directory(path_));

  const fs::path holder =
      kParent / fmt::format("{}{}-{}-{:016x}", kPrefix, start.trial, start.node.rank, token_);
  // A starting worker's sweep may hold what a killed one has left, but only for a moment.
  constexpr int kTries = 10;
  for (int tries = 0; tries < kTries && !lock_; ++tries) {
    if (tries > 0) ::usleep(5000);
    ::mkdir(holder.c_str(), 0700);
    lock_ = lock(holder);
  }
  if (!lock_) return;
  const fs::path stable = holder / "checkpoint";
  discard(stable, work_dir / "left-before");
  if (std::rename(path_.c_str(), stable.c_str()) == 0 || ::symlink(path_.c_str(), stable.c_str()) == 0) {
    path_ = stable;
  } else {
    lock_ = {};
  }
}

StatePlace::~StatePlace() {
  if (lock_) discard(path_.parent_path(), work_dir_ / "left");
}

std::string StatePlace::sign(const std::string& memo) const {
  script::Memo parts = script::Memo::from_json(memo);
  parts.path_token = token_;
  return parts.to_json();
}

void StatePlace::sweep() {
  std::error_code error;
  for (fs::directory_iterator entry(kParent, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(kPrefix)) continue;
    // It gives up the name at once, since the trial may want it again. A sweep that is killed leaves a place.
    const fs::path aside = fs::path(entry->path()).concat(fmt::format("-{}", ::getpid()));
    const os::Descriptor held = lock(entry->path());
    if (held && std::rename(entry->path().c_str(), aside.c_str()) == 0) os::remove_quietly(aside);
  }
}

}  // namespace ratchet::worker

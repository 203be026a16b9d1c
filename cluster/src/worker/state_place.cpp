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
constexpr std::string_view kName = "checkpoint";

/// None unless the folder is this user's own, and no other process has a lock that is in the way.
os::Descriptor lock(const fs::path& folder, int kind) {
  os::Descriptor held(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat ours {};
  struct stat named {};
  const bool is_locked = held && ::fstat(held.get(), &ours) == 0 && ours.st_uid == ::geteuid() &&
                         ::flock(held.get(), kind | LOCK_NB) == 0 && ::lstat(folder.c_str(), &named) == 0 &&
                         named.st_ino == ours.st_ino;
  return is_locked ? std::move(held) : os::Descriptor();
}

/// Makes the folder if need be. A worker that sweeps or leaves may hold it, but only for a moment.
os::Descriptor make_and_lock(const fs::path& folder, int kind) {
  constexpr int kTries = 10;
  for (int tries = 1;; ++tries) {
    ::mkdir(folder.c_str(), 0700);
    if (os::Descriptor held = lock(folder, kind); held || tries == kTries) return held;
    ::usleep(5000);
  }
}

/// A rename is quick, however much the folder holds. Whoever removes `bin` does the rest.
void discard(const fs::path& folder, const fs::path& bin) {
  if (std::rename(folder.c_str(), bin.c_str()) != 0) os::remove_quietly(folder);
}

}  // namespace

StatePlace::StatePlace(const msg::Start& start, const fs::path& work_dir,
                       const std::optional<fs::path>& restored)
    : path_(work_dir / kName), work_dir_(work_dir) {
  const script::Memo memo = script::Memo::from_json(start.memo);
  token_ = memo.path_token != 0 ? memo.path_token : static_cast<std::uint64_t>(start.attempt);
  first_trial_ = memo.path_token != 0 ? memo.path_trial : start.trial;
  fs::create_directories(work_dir);
  restored ? fs::rename(*restored, path_) : void(fs::create_directory(path_));

  own_ = share_in_holder(start.trial, start.node.rank);
  if (own_.lock) move_in();
  if (first_trial_ != start.trial) inherited_ = share_in_holder(first_trial_, start.node.rank);
  const Share& wanted = first_trial_ != start.trial ? inherited_ : own_;
  // Lightning resolves links before it compares paths.
  if (wanted.lock && (path_ != wanted.holder / kName || fs::is_symlink(path_)))
    alias_ = wanted.holder / kName;
}

StatePlace::~StatePlace() {
  if (tenancy_) discard(path_, work_dir_ / "left");
  tenancy_ = {};
  leave(own_);
  leave(inherited_);
}

StatePlace::Share StatePlace::share_in_holder(std::int64_t trial, std::int64_t rank) const {
  const fs::path holder = kParent / fmt::format("{}{}-{}-{:016x}", kPrefix, trial, rank, token_);
  return {holder, make_and_lock(holder, LOCK_SH)};
}

void StatePlace::move_in() {
  os::Descriptor tenancy = make_and_lock(own_.holder / "tenancy", LOCK_EX);
  if (!tenancy) return;
  const fs::path stable = own_.holder / kName;
  discard(stable, work_dir_ / "left-before");
  if (std::rename(path_.c_str(), stable.c_str()) != 0 && ::symlink(path_.c_str(), stable.c_str()) != 0)
    return;
  path_ = stable;
  tenancy_ = std::move(tenancy);
}

void StatePlace::leave(const Share& share) const {
  if (share.lock && ::flock(share.lock.get(), LOCK_EX | LOCK_NB) == 0)
    discard(share.holder, work_dir_ / share.holder.filename());
}

std::string StatePlace::sign(const std::string& memo) const {
  script::Memo parts = script::Memo::from_json(memo);
  parts.path_token = token_;
  parts.path_trial = first_trial_;
  return parts.to_json();
}

void StatePlace::sweep() {
  std::error_code error;
  for (fs::directory_iterator entry(kParent, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(kPrefix)) continue;
    // It gives up the name at once, since the trial may want it again. A sweep that is killed leaves a place.
    const fs::path aside = fs::path(entry->path()).concat(fmt::format("-{}", ::getpid()));
    const os::Descriptor held = lock(entry->path(), LOCK_EX);
    if (held && std::rename(entry->path().c_str(), aside.c_str()) == 0) os::remove_quietly(aside);
  }
}

}  // namespace ratchet::worker

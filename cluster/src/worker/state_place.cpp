#include "worker/state_place.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <regex>

#include <fmt/format.h>

#include "os/scratch.hpp"
#include "script/memo.hpp"
#include "script/saved_path.hpp"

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

}  // namespace

StatePlace::StatePlace(const msg::Start& start, const fs::path& work_dir,
                       const std::optional<fs::path>& restored)
    : path_(work_dir / script::kBehindLink / kName), work_dir_(work_dir) {
  fs::create_directories(path_.parent_path());
  restored ? fs::rename(*restored, path_) : void(fs::create_directory(path_));

  static const std::regex holder(fmt::format(R"({}(\d+)-\d+-([0-9a-f]+))", kPrefix));
  const std::string trial = std::to_string(start.trial);
  const std::string saved = script::Memo::from_json(start.memo).holder;
  if (std::smatch parts; std::regex_match(saved, parts, holder)) {
    saved_ = share_in(start, parts[1], parts[2]);
    if (parts[1] == trial) move_in(saved_);
    if (saved_.lock && !tenancy_) alias_ = saved_.holder / kName;
  }
  if (!tenancy_) {
    fresh_ = share_in(start, trial, fmt::format("{:016x}", static_cast<std::uint64_t>(start.attempt)));
    move_in(fresh_);
  }
  if (alias_.empty() && fs::is_symlink(path_)) alias_ = path_;
}

StatePlace::~StatePlace() {
  if (tenancy_) script::discard(path_, work_dir_ / "left");
  tenancy_ = {};
  leave(saved_);
  leave(fresh_);
}

StatePlace::Share StatePlace::share_in(const msg::Start& start, const std::string& trial,
                                       const std::string& token) {
  Share share{kParent / fmt::format("{}{}-{}-{}", kPrefix, trial, start.node.rank, token)};
  // A worker that sweeps or leaves may have it to itself, but only for a moment.
  constexpr int kTries = 10;
  for (int tries = 0; tries < kTries && !share.lock; ++tries) {
    if (tries > 0) ::usleep(5000);
    ::mkdir(share.holder.c_str(), 0700);
    share.lock = lock(share.holder, LOCK_SH);
  }
  return share;
}

void StatePlace::move_in(const Share& share) {
  if (!share.lock) return;
  tenancy_ =
      script::move_in(path_, share.holder / kName, work_dir_ / "left-before", script::IfTaken::give_up);
  if (tenancy_) path_ = share.holder / kName;
}

void StatePlace::leave(const Share& share) const {
  if (share.lock && ::flock(share.lock.get(), LOCK_EX | LOCK_NB) == 0)
    script::discard(share.holder, work_dir_ / share.holder.filename());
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

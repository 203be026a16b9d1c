#include "script/fixed_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "os/local_socket.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

constexpr useconds_t kClaimInterval = 20'000;

std::string line_of(const StateFolder::Stamp& stamp) {
  const ManifestEntry& entry = stamp.entry;
  if (entry.kind == ManifestEntry::Kind::folder) return fmt::format("{} {}", stamp.inode, entry.path);
  return fmt::format("{} {} {} {}", stamp.inode, entry.size, entry.modified, entry.path);
}

}  // namespace

FixedFolder::FixedFolder(const fs::path& path, const fs::path& restore, const std::string& group) {
  fs::create_directories(path);
  path_ = fs::canonical(path);
  if (*fs::current_path().lexically_relative(path_).begin() != "..")
    throw std::runtime_error(
        "checkpoint.dir holds the folder in which the script runs; give it a folder of its own");

  const os::File& claim =
      claim_.emplace(path_.parent_path() / ("." + path_.filename().string() + ".ratchet"), O_RDWR | O_CREAT);
  const std::string heading = "in use by " + group;
  for (int tries = 0; ::flock(claim.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (!group.empty() && claimed().starts_with(heading + '\0')) {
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
  empty_out();
  record({});
  if (!restore.empty()) copy_state(restore, path_);
  heading_ = heading;
  record(StateFolder::list(path_));
}

std::string FixedFolder::claimed() const {
  if (!claim_) return {};
  std::string text(claim_->size(), '\0');
  text.resize(claim_->read_at(0, text.data(), text.size()));
  return text;
}

void FixedFolder::empty_out() const {
  const std::vector<std::string> lines = os::split_words(claimed());
  const std::set<std::string> ours(lines.begin(), lines.end());
  const StateFolder::Listing listing = StateFolder::list(path_);
  for (auto entry = listing.rbegin(); entry != listing.rend(); ++entry) {
    // A folder that still holds anything is not removed.
    if (ours.contains(line_of(entry->second))) std::remove((path_ / entry->first).c_str());
  }

  const std::vector<fs::path> others(fs::directory_iterator(path_), {});
  if (others.empty()) return;
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number)
    aside = fmt::format("{}.old-{}", path_.string(), number);
  fs::create_directory(aside);
  for (const fs::path& entry : others) fs::rename(entry, aside / entry.filename());
  fmt::print(stderr, "[ratchet: what was in {} is now in {}]\n", path_.string(), aside.string());
}

void FixedFolder::record(const StateFolder::Listing& listing) {
  if (!claim_) return;
  std::vector<std::string> lines{heading_};
  for (const auto& [name, stamp] : listing) lines.push_back(line_of(stamp));
  const std::string text = os::join_words(lines);
  // It is cut to length last, so that the heading is always there for the group's other nodes.
  if (::lseek(claim_->descriptor(), 0, SEEK_SET) != 0)
    os::throw_errno("cannot write beside " + path_.string());
  claim_->write(text);
  if (::ftruncate(claim_->descriptor(), static_cast<off_t>(text.size())) != 0)
    os::throw_errno("cannot write beside " + path_.string());
}

}  // namespace ratchet::script

#include "script/sign_watcher.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "os/loop.hpp"
#include "os/process_tree.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kWrites = IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_MOVED_TO | IN_ATTRIB;
constexpr std::uint32_t kReads = IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE;
/// No file in the folder has this path.
constexpr std::string_view kPipeName = "/";
/// A write's event follows its bytes. This is ample for a writer that has to wait for a processor in between.
constexpr Seconds kEventDelay = 0.25;
constexpr int kMostMissed = 3;

}  // namespace

SignWatcher::SignWatcher(const fs::path& pipe, const fs::path& folder, std::set<std::string> grafts,
                         bool watches_reads)
    : folder_(folder), grafts_(std::move(grafts)), watches_reads_(watches_reads) {
  if (!folder.empty() && (!pipe.empty() || watches_reads) && !inotify_.emplace()) inotify_.reset();
  if (inotify_) watch_tree("");
  if (pipe.empty()) return;

  const bool is_named = inotify_ && ::mkfifo(pipe.c_str(), 0600) == 0;
  if (!is_named) {
    os::Ends ends = os::make_pipe();
    read_end_ = std::move(ends.first);
    write_end_ = std::move(ends.second);
    os::set_nonblocking(read_end_);
    return;
  }
  read_end_ = os::Descriptor(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  write_end_ = os::Descriptor(::open(pipe.c_str(), O_WRONLY | O_CLOEXEC));
  if (!read_end_ || !write_end_) os::throw_errno("cannot open " + pipe.string());
  // With O_DIRECT each write takes a page of its own, and the pipe is cut down to one.
  is_in_order_ = ::fcntl(write_end_.get(), F_SETFL, O_DIRECT) == 0 &&
                 ::fcntl(write_end_.get(), F_SETPIPE_SZ, 1) > 0 &&
                 inotify_->watch(pipe, std::string(kPipeName), IN_MODIFY);
}

void SignWatcher::watch_tree(const std::string& prefix) {
  const int tree = prefix.starts_with('/') ? 1 : 0;
  if (!inotify_ || !inotify_->watch(folder_ / prefix, prefix, kWrites | (watches_reads_ ? kReads : 0), tree))
    return;
  std::error_code gone;
  for (fs::directory_iterator found(folder_ / prefix, gone), end; !gone && found != end;
       found.increment(gone)) {
    const std::string name = prefix + found->path().filename().native();
    std::error_code unknown;
    if (found->is_directory(unknown) && (!found->is_symlink(unknown) || grafts_.contains(name)))
      watch_tree(name + '/');
  }
}

void SignWatcher::watch_exports(const fs::path& folder, const std::set<std::string>& links) {
  exports_ = folder / "";
  for (const std::string& link : links) watch_tree(exports_ + link + '/');
}

bool SignWatcher::end_watch_for_reads() {
  if (!std::exchange(watches_reads_, false) || !inotify_) return false;
  read_end_ ? watch_tree("") : inotify_.reset();
  return true;
}

std::vector<Sign> SignWatcher::take_signs() {
  std::vector<Sign> signs;
  if (inotify_) {
    for (const os::Inotify::Event& event : inotify_->take()) take_event(event, signs);
  }
  if (has_unannounced_output()) {
    is_announced_ = true;
    expect_event_by_ = kForever;
    signs.push_back({Sign::Kind::output});
  }
  return signs;
}

void SignWatcher::take_event(const os::Inotify::Event& event, std::vector<Sign>& signs) {
  const auto has = [&](std::uint32_t bits) { return (event.mask & bits) != 0; };
  const bool is_export = event.path.starts_with('/');
  const auto touch = [&] {
    signs.push_back(is_export ? Sign{Sign::Kind::touched_export, event.path.substr(exports_.size())}
                              : Sign{Sign::Kind::touched, event.path, has(IN_MOVED_TO)});
  };
  if (event.path == kPipeName) {
    is_announced_ = true;
    expect_event_by_ = kForever;
    events_missed_ = 0;
    signs.push_back({Sign::Kind::output});
  } else if (has(IN_ISDIR)) {
    if (!has(IN_CREATE | IN_MOVED_TO)) return;
    touch();
    watch_tree(event.path + '/');
  } else if (has(kReads)) {
    if (watches_reads_ && !is_export)
      signs.push_back({has(IN_OPEN) ? Sign::Kind::opened : Sign::Kind::read, event.path});
  } else if (has(IN_CLOSE_WRITE)) {
    being_written_.erase(event.path);
  } else if (has(IN_ATTRIB)) {
    // Many saves end by setting the mode. But a restored file whose mode is set may still be read as it was.
    if (!being_written_.contains(event.path) && (!watches_reads_ || written_early_.contains(event.path)))
      touch();
  } else {
    if (watches_reads_) written_early_.insert(event.path);
    const bool begins = has(IN_CREATE | IN_MODIFY) && being_written_.insert(event.path).second;
    if (begins || has(IN_CREATE | IN_MOVED_TO)) touch();
  }
}

// A long write has no event until its last piece is in the pipe, and some ways of writing have none at all.
bool SignWatcher::has_unannounced_output() {
  int size = 0;
  if (is_announced_ || !read_end_ || ::ioctl(read_end_.get(), FIONREAD, &size) != 0 || size == 0)
    return false;
  if (!is_in_order_ || size >= PIPE_BUF) return true;
  expect_event_by_ = std::min(expect_event_by_, os::now() + kEventDelay);
  if (os::now() < expect_event_by_) return false;
  is_in_order_ = ++events_missed_ < kMostMissed;
  return true;
}

std::string SignWatcher::read_output() {
  is_announced_ = false;
  std::array<char, 64 << 10> buffer;
  return {buffer.data(), static_cast<std::size_t>(
                             std::max<ssize_t>(::read(read_end_.get(), buffer.data(), buffer.size()), 0))};
}

bool SignWatcher::is_output_relayed(pid_t shell) const {
  struct stat ours {};
  if (!is_in_order_ || ::fstat(read_end_.get(), &ours) != 0) return true;
  for (const pid_t member : os::family_of(shell)) {
    const std::string process = "/proc/" + std::to_string(member);
    struct stat output {};
    if (::stat((process + "/fd/1").c_str(), &output) == 0 && output.st_ino != ours.st_ino) {
      std::error_code gone;
      if (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode) ||
          fs::read_symlink(process + "/fd/1", gone).native().starts_with("/dev/pts/"))
        return true;
    }
  }
  return false;
}

}  // namespace ratchet::script

#include "worker/workdir_watcher.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "script/file_names.hpp"
#include "script/private_folder.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kWrites = IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE | IN_ONLYDIR;
/// Bounds on the work for a project that holds a data set.
constexpr std::size_t kMostFolders = 500;
constexpr std::size_t kMostEntriesSeen = 5000;
constexpr std::size_t kMostFiles = 10'000;
constexpr Seconds kDelay = 0.1;
/// A file that has grown at each of so many writes is a log, and is no news for as long as that goes on.
constexpr std::int64_t kWritesOfLog = 4;
/// A trial that writes at every step would otherwise wake the worker each time.
constexpr Seconds kRest = 0.005;
constexpr Seconds kRestWithoutNews = 0.05;

bool is_exempt(const fs::path& name) {
  constexpr auto kCode =
      std::to_array<std::string_view>({".py", ".pyc", ".sh", ".so", ".ipynb", ".md", ".lock"});
  return name.filename().native().starts_with('.') || name.filename() == "__pycache__" ||
         std::ranges::count(kCode, name.extension().native()) > 0;
}

}  // namespace

WorkdirWatcher::WorkdirWatcher(os::Loop& loop, const Program& program, fs::path folder,
                               std::function<void(msg::Rewritten)> tell)
    : folder_(std::move(folder)),
      tell_(std::move(tell)),
      timer_(loop, [this] { tell_news(); }),
      rest_(loop, [this, &loop] { listen(loop); }) {
  if (program.script && !program.script->dir.empty()) {
    const std::string dir =
        (folder_ / program.script->dir / "").lexically_normal().lexically_relative(folder_);
    exempt_ = dir.substr(0, dir.find("{trial_id}"));
  }
  for (const std::string& word : program.argv) code_.insert(fs::path(word).lexically_normal());
  if (!inotify_) return;
  watch_tree("");
  listen(loop);
}

void WorkdirWatcher::listen(os::Loop& loop) {
  readable_ = loop.on_readable(inotify_.descriptor(), [this] {
    take_events();
    readable_.reset();
    rest_.set_in(news_.empty() ? kRestWithoutNews : kRest);
  });
}

void WorkdirWatcher::watch_tree(const std::string& prefix) {
  std::size_t seen = 0;
  for (std::deque<std::string> waiting{prefix}; !waiting.empty() && folders_ < kMostFolders;
       waiting.pop_front()) {
    const std::string& here = waiting.front();
    const fs::path path = (folder_ / here).parent_path();
    if (!here.empty() && (is_exempt(path) || script::is_ratchets_own(path) || here == exempt_)) continue;
    if (inotify_.watch(path, here, kWrites)) ++folders_;
    std::error_code gone;
    for (fs::directory_iterator found(path, gone), end; !gone && found != end && ++seen < kMostEntriesSeen;
         found.increment(gone)) {
      std::error_code unknown;
      if (found->is_directory(unknown) && !script::leads_up(*found))
        waiting.push_back(here + found->path().filename().native() + '/');
    }
  }
}

void WorkdirWatcher::add(AttemptId attempt) {
  take_events();
  attempts_.insert(attempt);
  ++turn_;
}

void WorkdirWatcher::remove(AttemptId attempt) {
  if (!attempts_.contains(attempt)) return;
  take_events();
  tell_news();
  attempts_.erase(attempt);
}

void WorkdirWatcher::take_events() {
  const bool had_news = !news_.empty();
  for (const auto& [mask, path] : inotify_.take()) {
    if ((mask & IN_ISDIR) != 0 && (mask & (IN_CREATE | IN_MOVED_TO)) != 0) watch_tree(path + '/');
    if ((mask & (IN_ISDIR | IN_IGNORED)) != 0 || attempts_.empty()) continue;
    const auto known = files_.find(path);
    if ((mask & IN_CLOSE_NOWRITE) != 0) {
      if (known != files_.end() && known->second.turn < turn_) known->second.is_taken_over = true;
      if (known != files_.end() && !std::exchange(known->second.was_read, true)) news_.insert(path);
      continue;
    }
    if (is_exempt(path) || code_.contains(path) || (!exempt_.empty() && path.starts_with(exempt_))) continue;
    // Reads are watched only where something is written, since a data set has millions.
    const std::string prefix = path.substr(0, path.rfind('/') + 1);
    if (written_in_.insert(prefix).second)
      inotify_.watch(folder_ / prefix, prefix, kWrites | IN_CLOSE_NOWRITE);

    if (known != files_.end()) known->second.turn = turn_;  // even if it is being written again by now
    struct stat status {};
    if ((mask & IN_CREATE) != 0 || ::lstat((folder_ / path).c_str(), &status) != 0 || status.st_size == 0)
      continue;
    if (files_.size() == kMostFiles) files_.clear();
    File& file = files_[path];
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const std::int64_t modified = os::nanoseconds(status.st_ctim);
    if (modified == file.modified) continue;
    file = {size,  modified, file.was_replaced || size <= file.size,   file.was_read, file.writes + 1,
            turn_, false,    file.was_read_first || file.is_taken_over};
    if (file.was_replaced || file.was_read_first || file.writes <= kWritesOfLog) news_.insert(path);
  }
  if (!had_news && !news_.empty()) timer_.set_in(kDelay);
}

void WorkdirWatcher::tell_news() {
  for (const std::string& path : std::exchange(news_, {})) {
    const auto file = files_.find(path);
    if (file == files_.end() || attempts_.empty()) continue;
    tell_({*attempts_.begin(), (folder_ / path).lexically_normal(), file->second.modified,
           file->second.was_replaced && file->second.was_read, attempts_.size() > 1,
           script::is_model_name(path), std::exchange(file->second.was_read_first, false)});
  }
}

}  // namespace ratchet::worker

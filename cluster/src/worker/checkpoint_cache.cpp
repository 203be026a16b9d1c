#include "worker/checkpoint_cache.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "transfer/pack.hpp"
#include "worker/state_place.hpp"

namespace ratchet::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostSpares = 2;
constexpr Seconds kSpareLife = 10;
constexpr Seconds kRoomInterval = 0.5;

struct DiskSpace {
  std::uint64_t free = 0;
  std::uint64_t margin = 0;  ///< a file system refuses writes somewhat before it says that it is full
};

DiskSpace room_in(const fs::path& folder) {
  struct statvfs disk {};
  if (::statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return {1, 0};
  const bool out_of_inodes = disk.f_files > 0 && disk.f_ffree == 0;
  const std::uint64_t blocks = ::geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  return {out_of_inodes ? 0 : blocks * disk.f_frsize,
          std::min<std::uint64_t>(disk.f_blocks * disk.f_frsize / 100, 32 << 20)};
}

std::uint64_t bytes_in(const fs::path& folder) {
  std::uint64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code not_a_file;
    const std::uint64_t size = entry->file_size(not_a_file);
    if (!not_a_file) bytes += size;
  }
  return bytes;
}

bool same_but_for_times(const Manifest& one, const Manifest& other) {
  return std::ranges::equal(one, other, [](ManifestEntry entry, const ManifestEntry& twin) {
    entry.modified = twin.modified;
    return entry == twin;
  });
}

}  // namespace

CheckpointCache::CheckpointCache(os::Loop& loop, const fs::path& parent,
                                 std::function<void(const msg::Packet&)> send)
    : loop_(loop),
      send_(std::move(send)),
      scratch_(parent),
      spares_timer_(loop, [this] { drop_spares(); }),
      room_timer_(loop, [this] { check_room(); }),
      lender_(loop),
      fetcher_(loop),
      hashing_(loop),
      cleaning_(loop) {
  cleaning_.run([parent] {
    os::Scratch::sweep(parent);
    StatePlace::sweep();
  });
}

void CheckpointCache::on_fetch(const msg::Fetch& fetch) {
  lender_.serve(fetch, [this](msg::Chunk chunk) { send_(std::move(chunk)); });
}

fs::path CheckpointCache::new_name() { return scratch_.path() / std::to_string(names_++); }

fs::path CheckpointCache::work_dir(AttemptId attempt) const {
  return scratch_.path() / fmt::format("work-{:016x}", static_cast<std::uint64_t>(attempt));
}

void CheckpointCache::download(TransferId transfer, const transfer::LocalFolder& target,
                               const Contents& contents, std::vector<transfer::LocalFolder> known,
                               Done done) {
  if (!contents.stream) {
    return fetcher_.fetch({transfer, target, std::move(known), false,
                           [this](const msg::Fetch& fetch) { send_(fetch); }, std::move(done)});
  }
  std::exception_ptr error;
  try {
    transfer::unpack(contents, target.folder);
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  loop_.post([error, report = std::move(done)] { report(error); });
}

fs::path CheckpointCache::restore(AttemptId attempt, const Contents& contents, Done done) {
  const transfer::LocalFolder target{new_name(), contents.manifest};
  attempts_[attempt].on_restored = std::move(done);
  attempts_[attempt].restored = target;
  download(restore_id(attempt), target, contents, {spares_.begin(), spares_.end()},
           [this, attempt, target](const std::exception_ptr& error) {
             const auto found = attempts_.find(attempt);
             if (found == attempts_.end()) return remove(target.folder);
             if (const Done report = std::exchange(found->second.on_restored, nullptr)) report(error);
           });
  return target.folder;
}

fs::path CheckpointCache::fetch_files(AttemptId attempt, ExperimentId experiment, const Contents& contents,
                                      Done done) {
  // A restarted head gives its experiment a new id, but mostly the same files.
  std::vector<transfer::LocalFolder> known;
  for (const auto& [id, files] : files_) {
    if (files.whole) known.push_back(files.holding);
  }
  const auto [found, is_new] = files_.try_emplace(experiment);
  SharedFiles& files = found->second;
  files.waiting[attempt] = std::move(done);
  const auto announce = [this, experiment](const std::exception_ptr& error) {
    if (!files_.contains(experiment)) return;
    SharedFiles& fetched = files_.at(experiment);
    fetched.whole = !error;
    const std::map<AttemptId, Done> waiting = std::exchange(fetched.waiting, {});
    if (error) {
      for (const auto& [id, report] : waiting)
        attempts_[id].unfetched_bytes = stream_size(*fetched.holding.manifest);
      files_.erase(experiment);
    }
    for (const auto& [id, report] : waiting) report(error);
  };
  if (is_new) {
    const auto same = std::ranges::find_if(
        known, [&](const auto& held) { return same_but_for_times(*held.manifest, *contents.manifest); });
    files.whole = same != known.end();
    files.holding = files.whole ? *same : transfer::LocalFolder{new_name(), contents.manifest};
    if (!files.whole) download(files_id(experiment), files.holding, contents, std::move(known), announce);
  }
  if (files.whole) loop_.post([announce] { announce(nullptr); });
  return files.holding.folder;
}

bool CheckpointCache::drop_files(ExperimentId experiment) {
  const auto found = files_.find(experiment);
  if (found == files_.end()) return true;
  if (!found->second.whole) return false;
  const fs::path folder = files_.extract(found).mapped().holding.folder;
  const auto shares_it = [&](const auto& other) { return other.second.holding.folder == folder; };
  if (std::ranges::none_of(files_, shares_it)) remove(folder);
  return true;
}

void CheckpointCache::drop_folder(const fs::path& folder) {
  const fs::path doomed = new_name();
  std::error_code missing;
  fs::rename(folder, doomed, missing);
  if (!missing) remove(doomed);
}

fs::path CheckpointCache::begin_save(AttemptId attempt, std::int64_t number) {
  fs::path folder;
  if (empty_folders_.empty()) {
    folder = new_name();
  } else {
    folder = std::move(empty_folders_.back());
    empty_folders_.pop_back();
  }
  fs::create_directory(folder);  // A cleaner of old files may have taken one that was kept.
  attempts_[attempt].saves[number] = {folder, nullptr};
  return folder;
}

void CheckpointCache::cancel_save(AttemptId attempt, std::int64_t number) {
  const auto save = attempts_[attempt].saves.extract(number);
  if (save.empty()) return;
  std::error_code error;
  fs::is_empty(save.mapped().folder, error) ? recycle(save.mapped().folder, {})
                                            : remove(save.mapped().folder);
}

void CheckpointCache::pack(AttemptId attempt, std::int64_t number,
                           std::function<void(const std::exception_ptr&, Contents)> done) {
  auto& saves = attempts_[attempt].saves;
  const fs::path folder = saves.at(number).folder;
  std::optional<Contents> small;
  try {
    small = transfer::pack_if_quick(folder);
  } catch (const std::exception&) {
    return done(std::current_exception(), {});
  }
  if (small) {
    saves.erase(number);
    recycle(folder, *small->manifest);
    return done(nullptr, std::move(*small));
  }
  const auto contents = std::make_shared<Contents>();
  hashing_.attempt(
      [folder, contents] { *contents = transfer::pack(folder); },
      [this, attempt, number, contents, report = std::move(done)](const std::exception_ptr& error) {
        const auto owner = attempts_.find(attempt);
        if (owner == attempts_.end() || !owner->second.saves.contains(number)) return;
        transfer::LocalFolder& holding = owner->second.saves[number];
        holding.manifest = contents->manifest;
        if (!error) lender_.lend(upload_id(attempt, number), holding);
        report(error, *contents);
      });
}

void CheckpointCache::recycle(const fs::path& folder, const Manifest& manifest) {
  const auto is_removed = [&](const ManifestEntry& entry) {
    return ::remove((folder / entry.path).c_str()) == 0;
  };
  if (std::all_of(manifest.rbegin(), manifest.rend(), is_removed)) {
    empty_folders_.push_back(folder);
  } else {
    remove(folder);
  }
}

void CheckpointCache::discard(AttemptId attempt, std::int64_t number) {
  const auto owner = attempts_.find(attempt);
  if (owner == attempts_.end()) return;
  AttemptFolders& held = owner->second;
  while (!held.saves.empty() && held.saves.begin()->first <= number) {
    auto save = held.saves.extract(held.saves.begin());
    lender_.withdraw(upload_id(attempt, save.key()));
    if (held.newest) remove(held.newest->folder);
    held.newest = std::move(save.mapped());
  }
}

void CheckpointCache::cancel_downloads(AttemptId attempt) {
  const auto owner = attempts_.find(attempt);
  if (owner != attempts_.end() && std::exchange(owner->second.on_restored, nullptr))
    fetcher_.abandon(restore_id(attempt));
  for (auto& [experiment, files] : files_) files.waiting.erase(attempt);
}

void CheckpointCache::forget(AttemptId attempt, bool keep_newest) {
  cancel_downloads(attempt);
  const fs::path work = work_dir(attempt);
  if (::access(work.c_str(), F_OK) == 0) remove(work);
  auto node = attempts_.extract(attempt);
  if (node.empty()) return;

  AttemptFolders& held = node.mapped();
  std::vector<transfer::LocalFolder> oldest_first;
  for (const auto& holding : {held.restored, held.newest}) {
    if (holding) oldest_first.push_back(*holding);
  }
  for (const auto& [number, holding] : held.saves) {
    lender_.withdraw(upload_id(attempt, number));
    oldest_first.push_back(holding);
  }
  for (auto holding = oldest_first.rbegin(); holding != oldest_first.rend(); ++holding) {
    if (keep_newest && !on_room_ && holding->manifest &&
        stream_size(*holding->manifest) > kSmallFolderBytes) {
      keep_newest = false;
      spares_.push_back(*holding);
      spares_timer_.set_in(kSpareLife);
    } else {
      remove(holding->folder);
    }
  }
  for (; spares_.size() > kMostSpares; spares_.pop_front()) remove(spares_.front().folder);
}

void CheckpointCache::drop_spares() {
  for (const transfer::LocalFolder& spare : std::exchange(spares_, {})) remove(spare.folder);
}

void CheckpointCache::remove(const fs::path& folder) {
  cleaning_.run([folder] { os::remove_quietly(folder); });
}

std::int64_t CheckpointCache::repair() {
  if (!scratch_.repair()) return repairs_;
  spares_.clear();
  std::erase_if(files_, [](const auto& entry) { return entry.second.whole && entry.second.waiting.empty(); });
  return ++repairs_;
}

bool CheckpointCache::nearly_full() const {
  const DiskSpace room = room_in(scratch_.path());
  return room.free <= room.margin;
}

void CheckpointCache::await_room(AttemptId attempt, os::Task on_room) {
  const DiskSpace room = room_in(scratch_.path());
  const AttemptFolders& held = attempts_[attempt];
  // Its own folders are about to be removed, and the next attempt would only fill their room again.
  std::uint64_t wanted = room.free + bytes_in(work_dir(attempt));
  for (const auto& [number, save] : held.saves) wanted += bytes_in(save.folder);
  for (const auto& holding : {held.restored, held.newest}) wanted += holding ? bytes_in(holding->folder) : 0;
  wanted =
      std::max({wanted, held.unfetched_bytes, held.restored ? stream_size(*held.restored->manifest) : 0});
  room_needed_ = wanted + 2 * room.margin;
  on_room_ = std::move(on_room);
  drop_spares();
  room_timer_.set_in(kRoomInterval);
}

void CheckpointCache::check_room() {
  if (room_in(scratch_.path()).free <= room_needed_) return room_timer_.set_in(kRoomInterval);
  std::exchange(on_room_, nullptr)();
}

}  // namespace ratchet::worker

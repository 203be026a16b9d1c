#include "mirror/backlog.hpp"

#include <algorithm>

#include "job/url.hpp"
#include "mirror/downloads.hpp"
#include "mirror/pins.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

/// What is hurried waits for one batch at most.
constexpr std::size_t kMostInBatch = 1000;
constexpr std::uint64_t kBatchBytes = 128 << 20;
constexpr std::int64_t kMostFailures = 10;

/// None if the checkpoint has been pruned since.
std::optional<Manifest> manifest_of(store::Reader& reader, const Backlog::Entry& entry) {
  for (const core::CheckpointRecord& checkpoint : reader.checkpoints(entry.name.trial)) {
    if (checkpoint.name == entry.name && version_of(checkpoint) == entry.item.version)
      return reader.manifest(entry.name);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Backlog::Entry> Backlog::lacking(const store::Folder& head, const std::string& prefix,
                                             const Inventory& inventory) {
  const store::Folder folder(head.root() / prefix);
  store::Reader reader(folder);
  std::vector<Entry> entries;
  const auto add = [&](const fs::path& path, const core::CheckpointName& name, const std::string& version) {
    const auto found = inventory.find(path.lexically_relative(head.root()));
    if (found != inventory.end() && (version.empty() || version == found->second.version) &&
        !fs::exists(path))
      entries.push_back({folder, path, found->second, name});
  };
  reader.for_each_checkpoint([&](const core::CheckpointRecord& checkpoint) {
    add(folder.checkpoint(checkpoint.name), checkpoint.name, version_of(checkpoint));
  });
  const std::int64_t trials = reader.trial_count();
  for (std::int64_t id = 0; id < trials; ++id) {
    for (const fs::path& log : {folder.older_log(TrialId{id}), folder.log(TrialId{id})})
      add(log, {TrialId{id}}, {});
  }
  std::vector<std::int64_t> places(static_cast<std::size_t>(trials), trials);
  for (std::int64_t place = 0; const Ranked<TrialId>& next : reader.ranking(trials))
    places.at(static_cast<std::size_t>(next.id)) = place++;
  std::ranges::stable_sort(
      entries, {}, [&](const Entry& entry) { return places.at(static_cast<std::size_t>(entry.name.trial)); });
  return entries;
}

void Backlog::add(std::vector<Entry> entries) {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries) entries_.insert_or_assign(order_.emplace_back(entry.path), std::move(entry));
}

std::size_t Backlog::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

bool Backlog::has(const fs::path& path) const {
  const std::lock_guard lock(mutex_);
  return entries_.contains(path);
}

bool Backlog::has_any_in(const fs::path& folder) const {
  const std::lock_guard lock(mutex_);
  const auto first = entries_.lower_bound(folder);
  return first != entries_.end() && job::is_within(first->first, folder);
}

bool Backlog::hurry(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(path);
  if (found == entries_.end()) return false;
  const fs::path trial = found->second.experiment.trial(found->second.name.trial);
  for (auto next = entries_.lower_bound(trial); next != entries_.end() && job::is_within(next->first, trial);
       ++next)
    hurried_.push_back(next->first);
  return true;
}

void Backlog::await(const fs::path& path) {
  if (!hurry(path)) return;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !entries_.contains(path) || failures_ >= kMostFailures; });
  if (entries_.contains(path))
    throw std::runtime_error("cannot fetch " + path.string() + " from the mirror: " + problem_);
}

void Backlog::give_up() {
  const std::lock_guard lock(mutex_);
  failures_ = kMostFailures;
  problem_ = "the head is ending";
  changed_.notify_all();
}

void Backlog::forget(const fs::path& path) {
  const std::lock_guard lock(mutex_);
  entries_.erase(path);
  changed_.notify_all();
}

std::vector<Backlog::Entry> Backlog::next_batch() {
  const std::lock_guard lock(mutex_);
  for (std::deque<fs::path>* line : {&hurried_, &order_}) {
    while (!line->empty() && !entries_.contains(line->front())) line->pop_front();
  }
  std::vector<Entry> batch;
  std::set<fs::path> taken;
  std::uint64_t bytes = 0;
  for (const fs::path& path : hurried_.empty() ? order_ : hurried_) {
    if (batch.size() == kMostInBatch || bytes >= kBatchBytes) break;
    const auto found = entries_.find(path);
    if (found == entries_.end() || !taken.insert(path).second) continue;
    for (const Piece& piece : batch.emplace_back(found->second).item.pieces) bytes += piece.size;
  }
  return batch;
}

// The trial may have run meanwhile. Its log then goes on in a new file, and the old one is the part before.
void Backlog::put_in_place(const Entry& entry, const fs::path& made) {
  const std::lock_guard lock(mutex_);
  if (!entries_.contains(entry.path)) return;
  fs::create_directories(entry.path.parent_path());
  fs::rename(made, entry.item.kind == Item::Kind::log && fs::exists(entry.path)
                       ? entry.experiment.older_log(entry.name.trial)
                       : entry.path);
  entries_.erase(entry.path);
}

void Backlog::fetch(Archive& archive, const fs::path& parent, const OnDamage& on_damage) {
  const std::vector<Entry> batch = next_batch();
  std::vector<const Item*> items;
  for (const Entry& entry : batch) items.push_back(&entry.item);
  Downloads downloads(archive, items, parent);
  // These are opened after the download, so a checkpoint that the mirror has pruned has no row in them.
  std::map<fs::path, store::Reader> readers;
  std::vector<std::pair<const Entry*, fs::path>> made;
  for (const Entry& entry : batch) {
    store::Reader& reader = readers.try_emplace(entry.experiment.root(), entry.experiment).first->second;
    try {
      if (entry.item.kind == Item::Kind::log) {
        made.emplace_back(&entry, downloads.make_file(entry.item));
      } else if (const std::optional<Manifest> manifest = manifest_of(reader, entry)) {
        made.emplace_back(&entry, downloads.make_checkpoint(entry.item, *manifest));
      }
    } catch (const DamagedPiece& damage) {
      on_damage(entry, damage.piece);
    }
  }
  downloads.sync();
  for (const auto& [entry, path] : made) put_in_place(*entry, path);
  downloads.sync();
  for (const Entry& entry : batch) forget(entry.path);
}

void Backlog::fetch_some(Archive& archive, const fs::path& parent, const OnDamage& on_damage) {
  try {
    fetch(archive, parent, on_damage);
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    ++failures_;
    problem_ = error.what();
    changed_.notify_all();
    throw;
  }
  const std::lock_guard lock(mutex_);
  failures_ = 0;
}

}  // namespace ratchet::mirror

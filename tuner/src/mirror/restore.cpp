#include "mirror/restore.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "mirror/downloads.hpp"
#include "mirror/pins.hpp"
#include "os/loop.hpp"
#include "store/file.hpp"
#include "store/queue_file.hpp"
#include "store/store.hpp"

namespace ratchet::mirror {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostNamed = 5;

std::string some_of(std::vector<std::string> names) {
  const std::size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  return fmt::format("{}{}", fmt::join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string describe(const History::Damage& damage) {
  std::vector<std::string> names;
  for (const StateId& state : damage.states) names.push_back(name_of(state));
  for (const ObjectId& object : damage.objects) names.push_back(name_of(object));
  return some_of(std::move(names));
}

}  // namespace

std::vector<std::string> prefixes_in(const Inventory& inventory) {
  std::vector<std::string> prefixes;
  for (const auto& [path, item] : inventory) {
    if (item.kind == Item::Kind::database) prefixes.push_back(path.substr(0, path.rfind('/') + 1));
  }
  return prefixes;
}

History::Choice use_newest_state(Archive& archive, History& history, const Warn& warn,
                                 const std::function<void(const History::Choice&)>& use) {
  const std::string& where = archive.address().text;
  while (std::optional<History::Choice> choice = history.choose()) {
    try {
      use(*choice);
    } catch (const DamagedPiece& damage) {
      history.distrust(damage.piece);
      continue;
    }
    if (const std::string damage = describe(history.damage()); !damage.empty())
      warn(fmt::format("the mirror {} has missing or damaged objects: {}; its newest whole state is used, {}",
                       where, damage, name_of(choice->id)));
    return std::move(*choice);
  }
  if (!history.survey().newest())
    throw std::runtime_error("the mirror " + where + " has lost all of its states");
  throw std::runtime_error(
      fmt::format("the mirror {} has no whole state; these objects are missing or damaged: {}", where,
                  describe(history.damage())));
}

void restore_essentials(Archive& archive, const Inventory& inventory, const store::Folder& head,
                        const std::optional<std::string>& only) {
  std::vector<std::string> paths;
  std::vector<const Item*> items;
  for (const auto& [path, item] : inventory) {
    if (!item.is_essential() ||
        (only && item.kind == Item::Kind::database && path != *only + "experiment.db"))
      continue;
    paths.push_back(path);
    items.push_back(&item);
  }
  std::stable_partition(paths.begin(), paths.end(),
                        [](const std::string& path) { return path.find('/') != std::string::npos; });
  Downloads downloads(archive, items, head.mirror());
  std::vector<fs::path> made;
  for (const std::string& path : paths) {
    const Item& item = inventory.at(path);
    made.push_back(item.kind == Item::Kind::database ? downloads.make_database(item)
                                                     : downloads.make_file(item));
  }
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const fs::path path = head.root() / paths[index];
    fs::create_directories(path.parent_path());
    for (const char* ending : {"-wal", "-shm"}) fs::remove(fs::path(path).concat(ending));
    if (!only && (index == 0 || index + 1 == paths.size())) downloads.sync();
    fs::rename(made[index], path);
  }
}

std::vector<Backlog::Entry> needed_first(const std::vector<Backlog::Entry>& entries) {
  std::vector<Backlog::Entry> needed;
  if (entries.empty()) return needed;
  store::Reader reader(entries.front().experiment);
  std::set<TrialId> trials{entries.front().name.trial};
  if (reader.experiment().state != core::ExperimentState::interrupted) trials.clear();
  reader.for_each_trial([&](const core::TrialRecord& trial) {
    if (trial.state == core::TrialState::pending) trials.insert(trial.id);
  });
  std::ranges::copy_if(entries, std::back_inserter(needed),
                       [&](const Backlog::Entry& entry) { return trials.contains(entry.name.trial); });
  return needed;
}

void restore_now(Archive& archive, std::vector<Backlog::Entry> entries, const fs::path& parent) {
  Backlog backlog;
  backlog.add(std::move(entries));
  while (backlog.size() > 0)
    backlog.fetch_some(archive, parent, [](const Backlog::Entry& /*entry*/, const Piece& piece) {
      throw DamagedPiece(piece);
    });
}

void record_losses(const store::Folder& head, const std::string& prefix, const Inventory& inventory,
                   std::shared_ptr<store::ChangeLog> log, const Warn& warn) {
  const store::Folder folder(head.root() / prefix);
  store::Store store(folder, std::move(log));
  const core::Stored stored = store.load();
  core::Writes writes{stored.experiment};
  // The new head has new keys, so these workers have ended for it as local ones would have.
  for (core::AttemptRecord attempt : stored.attempts) {
    attempt.local = true;
    writes.attempts[{attempt.trial, attempt.number}] = attempt;
  }
  std::vector<std::string> lost;
  for (const core::CheckpointRecord& checkpoint : stored.checkpoints) {
    const std::string key = folder.checkpoint(checkpoint.name).lexically_relative(head.root());
    if (const auto item = inventory.find(key);
        item != inventory.end() && item->second.version == version_of(checkpoint))
      continue;
    writes.checkpoints[checkpoint.name].reset();
    lost.push_back(key);
  }
  if (!lost.empty())
    warn("these checkpoints are not in the mirror, and are dropped: " + some_of(std::move(lost)));
  writes.notes.push_back(
      {os::unix_time(), core::Note::Kind::restore, {}, {}, "the folder was restored from its mirror"});
  store.commit(writes, store.settings());
}

void drop_checkpoint(const Backlog::Entry& entry, std::shared_ptr<store::ChangeLog> log) {
  if (fs::exists(entry.path) || !fs::exists(entry.experiment.database()))
    return;  // Its name has been used again.
  store::Store store(entry.experiment, std::move(log));
  store.commit({.experiment = store.load().experiment, .checkpoints = {{entry.name, std::nullopt}}});
}

}  // namespace ratchet::mirror

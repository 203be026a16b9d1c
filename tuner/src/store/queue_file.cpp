#include "store/queue_file.hpp"

#include <fstream>

#include <ratchet/experiment.hpp>

#include "json/tree.hpp"
#include "store/file.hpp"
#include "store/lock.hpp"
#include "store/store.hpp"

namespace ratchet::store {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QueueEntry, name, file, folder, submitted_at, cancelled, ended, error,
                                   kept, unfiled)

namespace {

namespace fs = std::filesystem;

constexpr int kQueueFormat = 2;

fs::path file_of(const fs::path& head) { return head / kQueueFile; }

nlohmann::json read_tree(const fs::path& head) {
  std::ifstream file(file_of(head));
  if (!file)
    throw InputError(head.string() + " is not a lasting head's folder; start one with `ratchet head --dir " +
                     head.string() + "`");
  nlohmann::json tree = nlohmann::json::parse(file);
  if (tree.at("format") > kQueueFormat)
    throw InputError(head.string() + " has a newer format; use a newer Ratchet");
  return tree;
}

/// If the head is killed before it has written the new queue.json, the next one asks again. Both requests are
/// then applied together, with the effect of one.
void ask_to_retry(const Folder& folder, double asked_at) {
  const Lock lock(folder);
  Store store(folder);
  core::Stored stored = store.load();
  core::add_request(stored.requests, core::RequestRecord::Kind::retry_failed, asked_at);
  store.commit({.experiment = stored.experiment, .requests = stored.requests});
}

}  // namespace

bool is_head_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(file_of(path), unreadable);
}

Folder head_of(const Folder& folder) {
  const fs::path above = weakly_canonical(folder.root()).parent_path();
  return is_head_folder(above) ? Folder(above) : folder;
}

std::vector<Folder> experiments_in(const fs::path& head) {
  std::vector<Folder> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(head)) {
    std::error_code absent;
    if (const Folder folder(entry.path()); fs::file_size(folder.database(), absent) > 0 && !absent)
      folders.push_back(folder);
  }
  return folders;
}

bool is_reserved_name(const std::string& name) {
  for (const char* own :
       {".", kQueueFile, "join.json", "head-keys.json", "head.lock", "head.log", "experiment.db"}) {
    if (name.starts_with(own)) return true;
  }
  return false;
}

std::vector<QueueEntry> read_queue(const fs::path& head) {
  try {
    nlohmann::json entries = read_tree(head).at("entries");
    for (nlohmann::json& entry : entries)
      entry.emplace("unfiled", nlohmann::json::array());  // not in format 1
    return entries;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file_of(head).string() + " is damaged: " + error.what());
  }
}

// In format 1, an entry had a flag `retry_failed` until its experiment was opened.
std::vector<QueueEntry> migrate_queue(const fs::path& head) {
  std::vector<QueueEntry> entries = read_queue(head);
  const nlohmann::json tree = read_tree(head);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    QueueEntry& entry = entries[index];
    const Folder folder(head / entry.name);
    if (entry.ended || tree["entries"][index].value("retry_failed", nlohmann::json()) != true ||
        !fs::exists(folder.database()))
      continue;
    try {
      ask_to_retry(folder, entry.submitted_at);
    } catch (const std::exception& error) {
      entry.ended = true;
      entry.error = error.what();
    }
  }
  write_queue(head, entries);
  return entries;
}

void write_queue(const fs::path& head, const std::vector<QueueEntry>& entries) {
  const nlohmann::json tree{{"format", kQueueFormat}, {"entries", entries}};
  replace_file(file_of(head), json::dump(tree, 1) + "\n", true);
}

}  // namespace ratchet::store

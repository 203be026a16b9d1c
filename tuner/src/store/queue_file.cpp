#include "store/queue_file.hpp"

#include <fcntl.h>

#include <fstream>

#include <nlohmann/json.hpp>

#include <ratchet/experiment.hpp>

#include "os/file.hpp"

namespace ratchet::store {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QueueEntry, name, file, folder, submitted_at, retry_failed, cancelled,
                                   ended, error, kept)

namespace {

namespace fs = std::filesystem;

constexpr int kQueueFormat = 1;

fs::path file_of(const fs::path& head) { return head / "queue.json"; }

}  // namespace

bool is_head_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(file_of(path), unreadable);
}

bool is_reserved_name(const std::string& name) {
  for (const char* own :
       {".", "queue.json", "join.json", "head-keys.json", "head.lock", "head.log", "experiment.db"}) {
    if (name.starts_with(own)) return true;
  }
  return false;
}

std::vector<QueueEntry> read_queue(const fs::path& head) {
  std::ifstream file(file_of(head));
  if (!file)
    throw InputError(head.string() + " is not a lasting head's folder; start one with `ratchet head --dir " +
                     head.string() + "`");
  try {
    const auto json = nlohmann::json::parse(file);
    if (json.at("format") > kQueueFormat)
      throw InputError(head.string() + " has a newer format; use a newer Ratchet");
    return json.at("entries");
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file_of(head).string() + " is damaged: " + error.what());
  }
}

void write_queue(const fs::path& head, const std::vector<QueueEntry>& entries) {
  const nlohmann::json json{{"format", kQueueFormat}, {"entries", entries}};
  const fs::path draft = file_of(head).concat(".new");
  os::File file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  file.sync();
  fs::rename(draft, file_of(head));
  os::sync(head);
}

}  // namespace ratchet::store

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "store/folder.hpp"

// A lasting head's queue.json. All else about an entry is in its own folder, HEAD/<name>.
namespace ratchet::store {

struct QueueEntry {
  std::string name;
  std::string file;    ///< that was submitted
  std::string folder;  ///< where its trials run
  double submitted_at = 0;
  bool cancelled = false;
  bool ended = false;                ///< no head opens it again, unless it is submitted again
  std::string error;                 ///< why a head could not open it
  std::vector<std::int64_t> kept;    ///< trials whose environments are protected
  std::vector<std::string> unfiled;  ///< the secrets whose values are not the file's
};

inline constexpr const char* kQueueFile = "queue.json";

bool is_head_folder(const std::filesystem::path& path);

/// The lasting head's folder if this is an entry of one, and otherwise the folder itself.
Folder head_of(const Folder& folder);

/// The entries' folders, and those that `--fresh` has moved aside.
std::vector<Folder> experiments_in(const std::filesystem::path& head);

/// Whether an entry of this name would clash with one of the head's own files.
bool is_reserved_name(const std::string& name);

/// Oldest first. Throws InputError if there is no queue, or one of a newer format.
std::vector<QueueEntry> read_queue(const std::filesystem::path& head);

/// Does the same for the head that holds the folder's lock, and brings the file to the current format.
std::vector<QueueEntry> migrate_queue(const std::filesystem::path& head);

/// All or nothing, and durable on return.
void write_queue(const std::filesystem::path& head, const std::vector<QueueEntry>& entries);

}  // namespace ratchet::store

#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "messages/manifest.hpp"
#include "script/write_history.hpp"

namespace ratchet::script {

/// The folder in which a script keeps its state. It finds what has changed there, and copies it.
class StateFolder {
 public:
  /// What tells one state of an entry from another, without its contents.
  struct Stamp {
    ManifestEntry entry;
    std::uint64_t inode = 0;

    bool operator==(const Stamp&) const = default;
  };
  /// By relative path.
  using Listing = std::map<std::string, Stamp>;

  /// `grafts` are links that count as folders, such as a job's exports. `borrowed` are the paths that stand
  /// in for the project's; they are no part of the state until they change.
  StateFolder(std::filesystem::path path, std::set<std::string> grafts,
              const std::set<std::string>& borrowed);

  const std::filesystem::path& path() const { return path_; }
  /// As of the last look.
  const Listing& listing() const { return listing_; }

  /// Throws std::runtime_error if the folder has too many files.
  std::vector<FileChange> look();

  /// Copies what the last look found into the new folder `to`. A file that is as it was for the last copy is
  /// only linked, if `last_copy` still has it. False if there is nothing to copy, or a file has gone. Throws
  /// std::runtime_error, naming it, for a link that leaves the folder.
  bool copy_to(const std::filesystem::path& to, const std::filesystem::path& last_copy);
  /// The same for a folder that is no checkpoint, so that any link is copied as it is.
  bool copy_as_it_is(const std::filesystem::path& to, const std::filesystem::path& last_copy);

  /// What is in a folder now, but for devices, pipes and sockets.
  static Listing list(const std::filesystem::path& folder, const std::set<std::string>& grafts = {});

 private:
  /// Enough of a file's contents to tell later whether it has only grown, or is the same.
  struct Sample {
    std::uint64_t size = 0;
    Hash hash;
    bool is_open = false;
    bool is_recent = false;  ///< it was written so lately that the next write could leave its time the same
  };

  std::optional<FileChange> examine(const Stamp& stamp, bool has_new_stamp);

  std::filesystem::path path_;
  std::set<std::string> grafts_;
  Listing borrowed_;
  Listing listing_;
  std::map<std::string, Sample> samples_;
  std::set<std::string> uncopied_;  ///< files that have changed since the last copy
};

/// Copies a checkpoint with its links, modes and times. `to` may exist.
void copy_state(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace ratchet::script

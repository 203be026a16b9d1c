#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "os/file.hpp"
#include "script/state_folder.hpp"

namespace ratchet::script {

/// One attempt's claim on `checkpoint.dir`, a folder that may also hold a user's files.
///
/// A file beside the folder is its lock, and lists what the last trial was seen to leave there. Only an entry
/// that is exactly as listed is ever deleted. Any other is moved into a new folder beside it.
class FixedFolder {
 public:
  /// Waits until no other trial on this machine uses the folder, empties it, and puts in the restored
  /// checkpoint, if any. The nodes of one attempt give the same `group`. If they meet in one folder, the
  /// first prepares it for all.
  FixedFolder(const std::filesystem::path& path, const std::filesystem::path& restore,
              const std::string& group);

  const std::filesystem::path& path() const { return path_; }
  /// These entries are the trial's.
  void record(const StateFolder::Listing& listing);

 private:
  std::string claimed() const;
  void empty_out() const;

  std::filesystem::path path_;
  std::optional<os::File> claim_;
  std::string heading_;
};

}  // namespace ratchet::script

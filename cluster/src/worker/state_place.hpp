#pragma once

#include <filesystem>
#include <optional>

#include "messages/to_worker.hpp"
#include "os/file.hpp"

namespace ratchet::worker {

/// Gives a script's folder the same path in every attempt at its trial, on any machine, since scripts store
/// absolute paths in their state. The path has a random token, so that no other experiment's trial can have
/// it. The token travels in the memo of each checkpoint.
///
/// The path lies in a locked folder in /tmp. The script's folder is there itself if /tmp is on the scratch
/// folder's disk, and is otherwise a link to the scratch folder. If that place is taken or cannot be made,
/// the path is one in the scratch folder.
class StatePlace {
 public:
  /// Moves the restored checkpoint there, if there is one. `work_dir` must outlast it, and gets what is left.
  StatePlace(const msg::Start& start, const std::filesystem::path& work_dir,
             const std::optional<std::filesystem::path>& restored);
  StatePlace(const StatePlace&) = delete;
  StatePlace& operator=(const StatePlace&) = delete;
  ~StatePlace();

  const std::filesystem::path& path() const { return path_; }
  /// A checkpoint's memo, with the token.
  std::string sign(const std::string& memo) const;

  /// Removes the places that this user's killed workers have left.
  static void sweep();

 private:
  std::filesystem::path path_;
  std::filesystem::path work_dir_;
  std::uint64_t token_;
  os::Descriptor lock_;
};

}  // namespace ratchet::worker

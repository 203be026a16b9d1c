#pragma once

#include <filesystem>
#include <optional>

#include "messages/to_worker.hpp"
#include "os/file.hpp"

namespace ratchet::worker {

/// Gives a script's folder the same path in every attempt at its trial and at that trial's clones, on any
/// machine, since scripts store absolute paths in their state. The path has a random token, so that no other
/// experiment's trial can have it. The token travels in the memo of each checkpoint.
///
/// The path lies in a *holder*, a folder in /tmp. If the folder cannot be there itself, the script gets a
/// private mount over the holder.
class StatePlace {
 public:
  /// Moves the restored checkpoint there, if there is one. `work_dir` must outlast it, and gets what is left.
  StatePlace(const msg::Start& start, const std::filesystem::path& work_dir,
             const std::optional<std::filesystem::path>& restored);
  StatePlace(const StatePlace&) = delete;
  StatePlace& operator=(const StatePlace&) = delete;
  ~StatePlace();

  /// For every process. It is in the trial's own holder, as a link if the scratch folder is on another disk.
  /// If that place is taken or cannot be made, it is in the scratch folder.
  const std::filesystem::path& path() const { return path_; }
  /// The path that the script should see, which needs the mount. Empty if `path()` will do.
  const std::filesystem::path& alias() const { return alias_; }
  /// A checkpoint's memo, with the token.
  std::string sign(const std::string& memo) const;

  /// Removes the holders that this user's killed workers have left.
  static void sweep();

 private:
  /// A holder stays for as long as anyone has a share in it, since moving it would take their mounts away.
  struct Share {
    std::filesystem::path holder;
    os::Descriptor lock;
  };

  Share share_in_holder(std::int64_t trial, std::int64_t rank) const;
  void move_in();
  void leave(const Share& share) const;

  std::filesystem::path path_;
  std::filesystem::path alias_;
  std::filesystem::path work_dir_;
  std::uint64_t token_;
  std::int64_t first_trial_;  ///< that had the path
  Share own_;
  Share inherited_;
  os::Descriptor tenancy_;  ///< of the place in its own holder
};

}  // namespace ratchet::worker

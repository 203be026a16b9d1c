#pragma once

#include <filesystem>
#include <optional>

#include "messages/to_worker.hpp"
#include "os/file.hpp"

namespace ratchet::worker {

/// Places a script's folder for an attempt; see script/saved_path.hpp. The holder's name has a random token,
/// so that no other experiment's trial can have it. It travels in the memo of each checkpoint.
class StatePlace {
 public:
  /// Moves the restored checkpoint there, if there is one. `work_dir` must outlast it, and gets what is left.
  StatePlace(const msg::Start& start, const std::filesystem::path& work_dir,
             const std::optional<std::filesystem::path>& restored);
  StatePlace(const StatePlace&) = delete;
  StatePlace& operator=(const StatePlace&) = delete;
  ~StatePlace();

  /// The saved path, unless that is taken or is another trial's. Then it is in a new holder, or in the
  /// scratch folder if none can be made.
  const std::filesystem::path& path() const { return path_; }
  /// The saved path if `path()` is another, and `path()` if that is only a link. Otherwise it is empty.
  const std::filesystem::path& alias() const { return alias_; }

  /// Removes the holders that this user's killed workers have left.
  static void sweep();

 private:
  /// A holder stays for as long as anyone has a share in it, since moving it would take their path away.
  struct Share {
    std::filesystem::path holder;
    os::Descriptor lock;
  };

  static Share share_in(const msg::Start& start, const std::string& trial, const std::string& token);
  void move_in(const Share& share);
  void leave(const Share& share) const;

  std::filesystem::path path_;
  std::filesystem::path alias_;
  std::filesystem::path work_dir_;
  Share saved_;
  Share fresh_;
  os::Descriptor tenancy_;
};

}  // namespace ratchet::worker

#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/loop.hpp"

namespace ratchet::os {

using Environment = std::map<std::string, std::string>;

Environment this_environment();

struct Spawn {
  std::filesystem::path executable;
  std::vector<std::string> argv;
  Environment environment;
  std::filesystem::path folder;  ///< empty: this process's
  /// The child's descriptor N is `descriptors[N]` of this process, or /dev/null for -1. It gets no others.
  std::vector<int> descriptors;
  /// The process group to join; 0 for a new one. With none, the child leads a new session.
  std::optional<pid_t> group;
  /// These stay pending until the child unblocks them. All others are unblocked, with their default action.
  std::vector<int> blocked_signals;
};

/// Throws std::system_error.
pid_t spawn(const Spawn& spawn);

/// Such as "exited with status 3", or "was killed by SIGSEGV (Segmentation fault)".
std::string describe_exit(int status);

/// Reaps the children that it is told of, and no others.
class Reaper {
 public:
  explicit Reaper(Loop& loop);

  /// `on_exit` gets the status of waitpid(2). Call it before the loop runs again.
  void watch(pid_t child, std::function<void(int)> on_exit);

  /// Reaps a child, watched or not, whose end is of no more interest.
  void forget(pid_t child);

 private:
  void reap();

  std::map<pid_t, std::function<void(int)>> children_;
  Loop::Subscription signals_;
};

}  // namespace ratchet::os

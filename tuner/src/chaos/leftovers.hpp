#pragma once

#include <sys/types.h>

#include <set>

namespace ratchet::chaos {

/// Clears up after killed heads and workers, which cannot do it themselves. While it lives, this process
/// adopts their orphans, so it knows which processes are its own to end.
class Leftovers {
 public:
  Leftovers();
  Leftovers(const Leftovers&) = delete;
  Leftovers& operator=(const Leftovers&) = delete;
  ~Leftovers();

  /// Gives every child a moment to exit, kills those that stay, and removes the folders that they held.
  void clear() const;

 private:
  /// The children that came with the process, such as the `tee` of a shell's `> >(tee log)`.
  std::set<pid_t> strangers_;
};

}  // namespace ratchet::chaos

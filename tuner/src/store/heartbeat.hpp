#pragma once

#include <map>
#include <thread>

#include "store/folder.hpp"

// A head commits nothing while its trials are silent, so its database cannot tell when it was killed. Each
// head therefore keeps a line at the end of the folder's lock file: when it began, and when it last lived.
namespace ratchet::store {

/// Renews this process's line once a second, whenever the process owns the folder.
class Heartbeat {
 public:
  explicit Heartbeat(const Folder& folder);

 private:
  std::jthread thread_;
};

/// For each head that the folder has had: from the Unix time at which it began, to its last sign of life.
std::map<double, double> lives_of_heads(const Folder& folder);

}  // namespace ratchet::store

#pragma once

#include <string>

namespace ratchet {

/// The job, pod, process or VM of one worker, as its provider sees it.
struct Instance {
  enum class State { pending, running, ended };

  std::string name;
  State state = State::pending;
  std::string detail;      ///< the engine's own words for why it waits or has ended
  bool is_queued = false;  ///< it is pending because the engine has no room for it, and costs nothing yet
};

}  // namespace ratchet

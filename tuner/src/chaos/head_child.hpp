#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace ratchet::chaos {

/// A `ratchet run` in a session of its own. It is killed when this object or this process ends.
class HeadChild {
 public:
  /// `arguments` follow `run`. Its standard error goes to `log`.
  HeadChild(const std::vector<std::string>& arguments, const std::filesystem::path& log);
  HeadChild(const HeadChild&) = delete;
  HeadChild& operator=(const HeadChild&) = delete;
  ~HeadChild() { kill(); }

  /// That of waitpid(2); none while it runs.
  std::optional<int> status();
  /// Returns when it is gone. False if it had ended by itself.
  bool kill();

 private:
  os::Ends lifeline_ = os::make_pipe();
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace ratchet::chaos

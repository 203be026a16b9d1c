#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "os/cgroup.hpp"
#include "worker/runner.hpp"

namespace ratchet::worker {

/// Holds one attempt to its share of memory. It watches the attempt's processes, and where the worker was
/// granted a cgroup, the kernel also limits them between two looks.
class MemoryGuard {
 public:
  /// `on_excess` gets the cause, and may destroy this object. `container_pid_file` may be empty. The runner
  /// must outlive this object.
  MemoryGuard(os::Loop& loop, const Runner& runner, std::uint64_t share,
              std::filesystem::path container_pid_file, std::function<void(std::string)> on_excess);

  /// The cause, if the kernel has ended the attempt for passing its share.
  std::optional<std::string> kernel_verdict() const;

 private:
  void look();

  const Runner& runner_;
  std::uint64_t share_;
  std::filesystem::path container_pid_file_;
  std::function<void(std::string)> on_excess_;
  std::optional<os::MemoryCgroup> cgroup_;
  os::Timer timer_;
};

}  // namespace ratchet::worker

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace ratchet::os {

/// The cgroup of version 2 under which this process may limit the memory of others, if it was granted one.
///
/// Only a cgroup that is marked as delegated counts, as systemd marks that of a unit with `Delegate=yes`. The
/// kernel lets a cgroup have either processes or limited children, so its processes move to a child.
std::optional<std::filesystem::path> claim_cgroup();

/// A cgroup in which the kernel ends all processes once they need more memory than their share.
class MemoryCgroup {
 public:
  /// Processes that cannot be moved into it stay where they are, with no limit.
  MemoryCgroup(const std::filesystem::path& parent, std::uint64_t bytes, const std::vector<pid_t>& processes);
  MemoryCgroup(const MemoryCgroup&) = delete;
  MemoryCgroup& operator=(const MemoryCgroup&) = delete;
  ~MemoryCgroup();

  /// Whether the kernel has ended its processes for this limit, and not for a lack of memory further up.
  bool has_run_out() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace ratchet::os

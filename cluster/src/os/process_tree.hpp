#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace ratchet::os {

/// The process and its descendants, each after its parent.
std::vector<pid_t> family_of(pid_t root);

/// The same, and every other member of the process group, such as one whose parent has ended.
std::vector<pid_t> family_and_group_of(pid_t root, pid_t group);

/// The seconds for which the process and its descendants have computed, with those that have ended.
double processor_seconds(pid_t root);

/// The bytes of memory that these processes take, if that is more than `limit`. Pages that they share count
/// once, and files that they have mapped do not count.
std::optional<std::uint64_t> memory_above(const std::vector<pid_t>& processes, std::uint64_t limit);

}  // namespace ratchet::os

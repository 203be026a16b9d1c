#include "worker/memory_guard.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include <fmt/format.h>

#include "os/process_tree.hpp"

namespace ratchet::worker {
namespace {

constexpr Seconds kInterval = 0.1;

std::string excess(const std::string& taken, std::uint64_t share) {
  return fmt::format("it took {} memory, but its share is {} MiB; resources.memory sets that", taken,
                     share >> 20);
}

}  // namespace

MemoryGuard::MemoryGuard(os::Loop& loop, const Runner& runner, std::uint64_t share,
                         std::filesystem::path container_pid_file, std::function<void(std::string)> on_excess)
    : runner_(runner),
      share_(share),
      container_pid_file_(std::move(container_pid_file)),
      on_excess_(std::move(on_excess)),
      timer_(loop, [this] { look(); }) {
  static const std::optional<std::filesystem::path> granted = os::claim_cgroup();
  // An engine makes a cgroup of its own for a container, and only its client would be limited here.
  if (const std::vector<pid_t> processes = runner.processes();
      granted && container_pid_file_.empty() && !processes.empty())
    cgroup_.emplace(*granted, share, processes);
  timer_.set_in(kInterval);
}

std::optional<std::string> MemoryGuard::kernel_verdict() const {
  return cgroup_ && cgroup_->has_run_out() ? std::optional(excess("too much", share_)) : std::nullopt;
}

void MemoryGuard::look() {
  std::vector<pid_t> processes = runner_.processes();
  if (pid_t first = 0; !container_pid_file_.empty()) {
    std::ifstream(container_pid_file_) >> first;
    processes = first > 0 ? os::family_of(first) : std::vector<pid_t>();
  }
  const std::optional<std::uint64_t> used = os::memory_above(processes, share_);
  if (!used) return timer_.set_in(kInterval);
  const auto on_excess = on_excess_;
  on_excess(excess(fmt::format("{} MiB of", *used >> 20), share_));
}

}  // namespace ratchet::worker

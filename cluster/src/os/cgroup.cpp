#include "os/cgroup.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOwnProcesses = "ratchet";

bool write(const fs::path& file, const std::string& text) {
  return static_cast<bool>(std::ofstream(file) << text << std::flush);
}

bool is_delegated(const fs::path& folder) {
  char mark = 0;
  return ::getxattr(folder.c_str(), "user.delegate", &mark, 1) == 1 && mark == '1';
}

std::string trial_prefix() { return "trial-" + std::to_string(::getpid()) + '-'; }

/// A cgroup cannot be removed until its killed processes are gone, so a later one clears it away.
void remove_empty_trials(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(trial_prefix())) ::rmdir(entry->path().c_str());
  }
}

}  // namespace

std::optional<fs::path> claim_cgroup() {
  std::ifstream groups("/proc/self/cgroup");
  std::string line;
  while (std::getline(groups, line) && !line.starts_with("0::/")) {
  }
  if (!groups) return std::nullopt;
  fs::path folder = "/sys/fs/cgroup" / fs::path(line.substr(4));
  if (folder.filename() == kOwnProcesses) folder = folder.parent_path();  // another worker came first
  if (!is_delegated(folder)) return std::nullopt;

  ::mkdir((folder / kOwnProcesses).c_str(), 0755);
  std::ifstream members(folder / "cgroup.procs");
  for (std::string pid; members >> pid;) write(folder / kOwnProcesses / "cgroup.procs", pid);
  return write(folder / "cgroup.subtree_control", "+memory") ? std::optional(folder) : std::nullopt;
}

MemoryCgroup::MemoryCgroup(const fs::path& parent, std::uint64_t bytes, const std::vector<pid_t>& processes)
    : folder_(parent / (trial_prefix() + std::to_string(processes.at(0)))) {
  remove_empty_trials(parent);
  ::mkdir(folder_.c_str(), 0755);
  write(folder_ / "memory.max", std::to_string(bytes));
  write(folder_ / "memory.swap.max", "0");
  write(folder_ / "memory.oom.group", "1");
  for (const pid_t process : processes) write(folder_ / "cgroup.procs", std::to_string(process));
}

MemoryCgroup::~MemoryCgroup() { ::rmdir(folder_.c_str()); }

bool MemoryCgroup::has_run_out() const {
  std::ifstream events(folder_ / "memory.events");
  std::string name;
  for (std::uint64_t count = 0; events >> name >> count;) {
    if (name == "oom") return count > 0;
  }
  return false;
}

}  // namespace ratchet::os

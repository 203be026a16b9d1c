#include "os/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(pid_t process) { return fs::path("/proc") / std::to_string(process); }

/// Adds up the lines of /proc/PID/`file` that start with `prefix` and then Anon or Shmem.
std::uint64_t private_bytes(const std::vector<pid_t>& processes, const char* file,
                            const std::string& prefix) {
  std::uint64_t kibibytes = 0;
  for (const pid_t process : processes) {
    std::ifstream lines(folder_of(process) / file);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(prefix + "Anon:") || line.starts_with(prefix + "Shmem:"))
        kibibytes += std::strtoull(&line[line.find(':') + 1], nullptr, 10);
    }
  }
  return kibibytes << 10;
}

}  // namespace

std::vector<pid_t> family_of(pid_t root) {
  constexpr std::size_t kMostProcesses = 4096;
  std::vector<pid_t> family{root};
  for (std::size_t next = 0; next < family.size() && next < kMostProcesses; ++next) {
    std::error_code gone;
    for (fs::directory_iterator thread(folder_of(family[next]) / "task", gone), end; !gone && thread != end;
         thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  return family;
}

std::vector<pid_t> family_and_group_of(pid_t root, pid_t group) {
  std::vector<pid_t> processes = family_of(root);
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const auto process = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (process > 0 && process != group && ::getpgid(process) == group &&
        std::ranges::count(processes, process) == 0)
      processes.push_back(process);
  }
  return processes;
}

// After the name in /proc/PID/stat come eleven other fields, and then four times in ticks.
double processor_seconds(pid_t root) {
  double ticks = 0;
  for (const pid_t process : family_of(root)) {
    std::string line;
    std::getline(std::ifstream(folder_of(process) / "stat"), line);
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string field;
    for (int number = 0; number < 15 && fields >> field; ++number) {
      if (number >= 11) ticks += std::stod(field);
    }
  }
  return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

// The first sum is quick, but counts a shared page once for each process.
std::optional<std::uint64_t> memory_above(const std::vector<pid_t>& processes, std::uint64_t limit) {
  std::uint64_t bytes = private_bytes(processes, "status", "Rss");
  if (bytes > limit && processes.size() > 1) bytes = private_bytes(processes, "smaps_rollup", "Pss_");
  return bytes > limit ? std::optional(bytes) : std::nullopt;
}

}  // namespace ratchet::os

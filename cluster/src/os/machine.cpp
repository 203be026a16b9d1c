#include "os/machine.hpp"

#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>

#include "os/file.hpp"

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

// Version 2 has "max 100000" or "150000 100000" in one file; version 1 has two files, and -1 for no quota.
Milli quota_in(const fs::path& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota * kWhole / period : LONG_MAX;
}

std::int64_t memory_limit_in(const fs::path& folder) {
  std::int64_t bytes = 0;
  if (!(std::ifstream(folder / "memory.max") >> bytes))
    std::ifstream(folder / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? bytes : LONG_MAX;
}

/// The lowest limit of this process's cgroup and those above it.
std::int64_t cgroup_limit(const std::string& controller, std::int64_t (*limit_in)(const fs::path&)) {
  std::int64_t least = LONG_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
      continue;
    fs::path folder = fs::path("/sys/fs/cgroup") / controllers;
    least = std::min(least, limit_in(folder));
    for (const fs::path& part : fs::path(path).relative_path())
      least = std::min(least, limit_in(folder /= part));
  }
  return least;
}

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) throw_errno("cannot read the host's name");
  return name.data();
}

Milli usable_cpus() {
  std::array<cpu_set_t, 8> allowed{};  // room for 8,192 CPUs
  if (::sched_getaffinity(0, sizeof allowed, allowed.data()) != 0)
    throw_errno("cannot read the CPU affinity");
  // A quota under one CPU slows a trial down, but should not keep it from running.
  return std::clamp<Milli>(cgroup_limit("cpu", quota_in), kWhole,
                           CPU_COUNT_S(sizeof allowed, allowed.data()) * kWhole);
}

std::uint64_t usable_memory() {
  return static_cast<std::uint64_t>(
      std::min(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE), cgroup_limit("memory", memory_limit_in)));
}

std::int64_t most_open_files() { return ::sysconf(_SC_OPEN_MAX); }

bool is_bundled() { return fs::read_symlink("/proc/self/exe").filename() == "ld.so"; }

fs::path this_executable() {
  const fs::path path = fs::read_symlink("/proc/self/exe");
  return is_bundled() ? path.parent_path().parent_path() / "bin/ratchet" : path;
}

fs::path this_release() {
  std::error_code replaced;
  const fs::path path = this_executable();
  return is_bundled() || fs::equivalent(path, "/proc/self/exe", replaced) ? path : "/proc/self/exe";
}

void allow_many_files() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw_errno("cannot draw a random number");
  return bits;
}

}  // namespace ratchet::os

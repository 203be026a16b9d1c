// A plain folder stands in for a cgroup, since a test is seldom granted one.

#include <unistd.h>

#include <fstream>
#include <string>

#include "os/cgroup.hpp"
#include "os/scratch.hpp"
#include "support/catch.hpp"

namespace ratchet::test {

namespace fs = std::filesystem;

TEST_CASE("a trial's cgroup has its share, and only its own limit counts against it") {
  const os::Scratch scratch(fs::temp_directory_path());
  const std::string prefix = "trial-" + std::to_string(::getpid()) + '-';
  fs::create_directory(scratch.path() / (prefix + '1'));
  const os::MemoryCgroup cgroup(scratch.path(), 1 << 20, {42});
  const fs::path folder = scratch.path() / (prefix + "42");
  const auto word_in = [&](const char* name) {
    std::string word;
    std::ifstream(folder / name) >> word;
    return word;
  };
  CHECK((word_in("memory.max") == "1048576" && word_in("memory.oom.group") == "1" &&
         word_in("cgroup.procs") == "42"));
  CHECK_FALSE(fs::exists(scratch.path() / (prefix + '1')));

  std::ofstream(folder / "memory.events") << "low 0\nhigh 0\nmax 9\noom 0\noom_kill 1\n";
  CHECK_FALSE(cgroup.has_run_out());
  std::ofstream(folder / "memory.events") << "low 0\nhigh 0\nmax 9\noom 1\noom_kill 2\n";
  CHECK(cgroup.has_run_out());
}

}  // namespace ratchet::test

#include "chaos/leftovers.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "os/loop.hpp"
#include "os/scratch.hpp"
#include "worker/state_place.hpp"

namespace ratchet::chaos {
namespace {

namespace fs = std::filesystem;

/// A container's engine needs some time to remove the container.
constexpr Seconds kExitPatience = 3;
/// A process that hangs in the kernel outlasts even SIGKILL.
constexpr Seconds kKillPatience = 30;
constexpr useconds_t kPollInterval = 5000;

std::set<pid_t> children() {
  std::set<pid_t> found;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    std::string line;
    if (pid <= 0 || !std::getline(std::ifstream(entry->path() / "stat"), line)) continue;
    std::istringstream fields(line.substr(line.rfind(')') + 1));  // the name before it may hold anything
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent && parent == ::getpid()) found.insert(pid);
  }
  return found;
}

}  // namespace

Leftovers::Leftovers() : strangers_(children()) { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

Leftovers::~Leftovers() {
  clear();
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Leftovers::clear() const {
  const Seconds began = os::now();
  // A child that ends hands its own children over, so only a look that finds none is the last.
  for (bool found_any = true; found_any && os::now() < began + kKillPatience;) {
    found_any = false;
    for (const pid_t child : children()) {
      if (strangers_.contains(child)) continue;
      found_any = true;
      if (::waitpid(child, nullptr, WNOHANG) == 0 && os::now() > began + kExitPatience)
        ::kill(child, SIGKILL);
    }
    if (found_any) ::usleep(kPollInterval);
  }
  os::Scratch::sweep("/tmp");  // a head keeps its socket there, whatever TMPDIR says
  worker::StatePlace::sweep();
}

}  // namespace ratchet::chaos

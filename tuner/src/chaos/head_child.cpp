#include "chaos/head_child.hpp"

#include "os/machine.hpp"
#include "os/runner_process.hpp"

namespace ratchet::chaos {

HeadChild::HeadChild(const std::vector<std::string>& arguments, const std::filesystem::path& log) {
  const os::File output(log, O_WRONLY | O_CREAT | O_TRUNC);
  std::vector<std::string> argv{os::this_executable(), "run"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  pid_ = os::spawn({.executable = os::this_release(),
                    .argv = argv,
                    .environment = os::this_environment(),
                    .descriptors = {-1, -1, output.descriptor(), lifeline_.first.get()}});
  os::kill_on_close(lifeline_.first, pid_);
}

std::optional<int> HeadChild::status() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
  return status_;
}

bool HeadChild::kill() {
  if (status()) return false;
  ::kill(pid_, SIGKILL);
  int ending = 0;
  ::waitpid(pid_, &ending, 0);
  status_ = ending;
  return WIFSIGNALED(ending);
}

}  // namespace ratchet::chaos

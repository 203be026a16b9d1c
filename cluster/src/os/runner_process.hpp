#pragma once

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "os/file.hpp"
#include "os/process.hpp"

// These tie a runner to the process that starts it. A lifeline is a pipe whose closing kills the runner.
namespace ratchet::os {

/// Makes the kernel kill `group` when the pipe's other end closes, as long as some process still holds the
/// end `lifeline`.
inline void kill_on_close(const Descriptor& lifeline, pid_t group) {
  ::fcntl(lifeline.get(), F_SETOWN, -group);
  ::fcntl(lifeline.get(), F_SETSIG, SIGKILL);
  ::fcntl(lifeline.get(), F_SETFL, O_ASYNC);
}

/// The descriptor in RATCHET_RUNNER_FD, which this process's children then do not hear of.
inline int take_runner_socket() {
  const char* descriptor = std::getenv("RATCHET_RUNNER_FD");
  if (descriptor == nullptr) throw std::runtime_error("only a worker starts this command");
  const int socket = std::stoi(descriptor);
  ::unsetenv("RATCHET_RUNNER_FD");
  return socket;
}

struct ExitCause {
  std::string how;      ///< such as "exited with status 3"
  bool notice = false;  ///< by SIGTERM or SIGINT
};

inline ExitCause exit_cause_of(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {describe_exit(status) + (signal == SIGKILL ? ", perhaps for lack of memory" : ""),
          signal == SIGTERM || signal == SIGINT};
}

}  // namespace ratchet::os

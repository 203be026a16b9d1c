#pragma once

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "os/file.hpp"
#include "os/process.hpp"

// What ties a runner to the process that starts it.
namespace ratchet::os {

/// Has the kernel kill `group` when the pipe's other end closes, if any process still holds this one.
inline void kill_on_close(const Descriptor& leash, pid_t group) {
  ::fcntl(leash.get(), F_SETOWN, -group);
  ::fcntl(leash.get(), F_SETSIG, SIGKILL);
  ::fcntl(leash.get(), F_SETFL, O_ASYNC);
}

/// The descriptor in RATCHET_RUNNER_FD, which this process's children then do not hear of.
inline int take_runner_socket() {
  const char* descriptor = std::getenv("RATCHET_RUNNER_FD");
  if (descriptor == nullptr) throw std::runtime_error("only a worker starts this command");
  const int socket = std::stoi(descriptor);
  ::unsetenv("RATCHET_RUNNER_FD");
  return socket;
}

struct Ending {
  std::string how;      ///< such as "exited with status 3"
  bool notice = false;  ///< by SIGTERM or SIGINT
};

inline Ending ending_of(int status) {
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {describe_exit(status) + (signal == SIGKILL ? ", perhaps for lack of memory" : ""),
          signal == SIGTERM || signal == SIGINT};
}

}  // namespace ratchet::os

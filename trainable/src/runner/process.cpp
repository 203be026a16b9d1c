#include "runner/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace ratchet::runner::process {
namespace {

std::atomic<bool> notice{false};
pid_t runner_pid = 0;
int runner_socket = -1;

struct Surroundings {
  std::filesystem::path folder;
  std::map<std::string, std::string> variables;
};

Surroundings surroundings() {
  std::error_code gone;
  Surroundings now{std::filesystem::current_path(gone)};
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    now.variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return now;
}

/// The entries of `environ`. Setting or removing a variable changes this list, which is quick to compare.
std::vector<const char*> environment_entries() {
  std::vector<const char*> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.push_back(*entry);
  return entries;
}

Surroundings at_start;
std::vector<const char*> entries_at_start;

// A forked child inherits this handler. Resetting it after the fork would lose a signal sent at once.
void on_signal(int number) {
  if (!is_forked_child()) {
    notice = true;
    return;
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_notices() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) {
    sigaction(number, &action, nullptr);
    sigaddset(&signals, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace

void become_runner(int socket) {
  runner_pid = getpid();
  runner_socket = socket;
  at_start = surroundings();
  entries_at_start = environment_entries();
  catch_notices();
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  fcntl(socket, F_SETFD, FD_CLOEXEC);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) & ~O_NONBLOCK);
  pthread_atfork(nullptr, nullptr, [] {
    close(runner_socket);
    runner_socket = -1;
  });

  flush_log();
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  // A program that has untied the streams from stdio has given std::cout a buffer that knows no lines.
  if (!std::ios::sync_with_stdio()) std::cout << std::unitbuf;
}

bool noticed() { return notice; }

void leave_signals_to_other_threads() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool is_forked_child() { return getpid() != runner_pid; }

bool has_children() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void return_to_start() {
  if (!at_start.folder.empty()) std::filesystem::current_path(at_start.folder);
  if (environment_entries() == entries_at_start) return;
  for (const auto& [name, value] : surroundings().variables) {
    if (!at_start.variables.contains(name)) unsetenv(name.c_str());
  }
  for (const auto& [name, value] : at_start.variables) setenv(name.c_str(), value.c_str(), 1);
  entries_at_start = environment_entries();
}

void flush_log() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  std::fflush(stderr);
}

void exit_failed() {
  flush_log();
  std::_Exit(EXIT_FAILURE);
}

void kill_group() {
  flush_log();
  if (!is_forked_child()) kill(0, SIGKILL);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace ratchet::runner::process

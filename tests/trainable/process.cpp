#include "trainable/process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

namespace ratchet::test {
namespace {

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

bool read_more(int descriptor, std::string& text) {
  std::array<char, 65'536> bytes{};
  const ssize_t count = read(descriptor, bytes.data(), bytes.size());
  if (count > 0) text.append(bytes.data(), static_cast<std::size_t>(count));
  return count > 0;
}

/// Leaves the notices blocked, as a careless launcher might.
[[noreturn]] void become(Command command, int output, int socket) {
  setpgid(0, 0);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (socket != -1) {
    setenv("RATCHET_RUNNER_FD", std::to_string(dup(socket)).c_str(), 1);
    sigset_t notices;
    sigemptyset(&notices);
    sigaddset(&notices, SIGINT);
    sigaddset(&notices, SIGTERM);
    sigprocmask(SIG_BLOCK, &notices, nullptr);
  }
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  std::_Exit(127);
}

}  // namespace

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "ratchet tést XXXXXX";
  require(mkdtemp(name.data()) != nullptr, "mkdtemp");
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::make(const std::string& name) const {
  std::filesystem::create_directories(path_ / name);
  return path_ / name;
}

std::string Folder::write(const std::string& name, const std::string& text) const {
  std::ofstream(path_ / name) << text;
  return path_ / name;
}

Process::Process(const Command& command, Started started) {
  std::array<int, 2> sockets{};
  std::array<int, 2> output{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0, "socketpair");
  require(pipe2(output.data(), O_CLOEXEC) == 0, "pipe2");
  pid_ = fork();
  require(pid_ != -1, "fork");
  if (pid_ == 0) become(command, output[1], started == Started::kByWorker ? sockets[1] : -1);
  setpgid(pid_, pid_);
  close(sockets[1]);
  close(output[1]);
  socket_ = sockets[0];
  output_ = output[0];
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close_socket();
  close(output_);
}

void Process::send_line(const std::string& line) const {
  require(send(socket_, (line + '\n').c_str(), line.size() + 1, MSG_NOSIGNAL) > 0, "send");
}

std::string Process::read_line() {
  while (unread_.find('\n') == std::string::npos) {
    if (!read_more(socket_, unread_)) throw std::runtime_error("the socket closed; log: " + all_output());
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

void Process::close_socket() {
  if (socket_ != -1) close(std::exchange(socket_, -1));
}

bool Process::socket_closes() { return !read_more(socket_, unread_); }

void Process::await_output(const std::string& text) {
  while (log_.find(text) == std::string::npos) {
    if (!read_more(output_, log_)) throw std::runtime_error("the output ended as: " + log_);
  }
}

std::string Process::all_output() {
  while (read_more(output_, log_)) {
  }
  return log_;
}

void Process::signal(int number) const { require(kill(pid_, number) == 0, "kill"); }

// The process is not reaped, so its id is still ours when the destructor kills the group.
int Process::wait() const {
  siginfo_t end{};
  require(waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOWAIT) == 0, "waitid");
  return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

}  // namespace ratchet::test

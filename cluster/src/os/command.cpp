#include "os/command.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <sstream>

namespace ratchet::os {
namespace {

// Unlike a pipe, it never makes the writer wait, and a daemon that inherits it holds nobody up.
Descriptor memory_file(std::string_view bytes = {}) {
  Descriptor file(::memfd_create("ratchet", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw_errno("cannot make a file in memory");
  return file;
}

std::string contents_of(const Descriptor& file) {
  std::string bytes(static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END)), '\0');
  if (::pread(file.get(), bytes.data(), bytes.size(), 0) < 0) throw_errno("cannot read a program's output");
  return bytes;
}

/// True if the descriptor became readable. It may be -1.
bool wait_on(int descriptor, Seconds seconds) {
  pollfd source{descriptor, POLLIN, 0};
  return ::poll(&source, 1, static_cast<int>(std::ceil(std::min(seconds, 1.0) * 1000))) > 0;
}

}  // namespace

Interruption::Interruption() : event_(::eventfd(0, EFD_CLOEXEC)) {
  if (!event_) throw_errno("cannot make an event");
}

void Interruption::raise() { ::eventfd_write(event_.get(), 1); }

void Interruption::sleep(Seconds seconds) const {
  const Seconds until = now() + seconds;
  do {
    if (wait_on(event_.get(), std::max(until - now(), 0.0))) throw Raised();
  } while (now() < until);
}

std::string CommandResult::complaint() const {
  constexpr std::size_t kLongest = 600;
  std::istringstream words(err.find_first_not_of(" \t\r\n") == std::string::npos ? out : err);
  std::string text;
  for (std::string word; words >> word;) text += (text.empty() ? "" : " ") + word;
  if (text.empty()) return "it " + describe_exit(status);
  return text.size() > kLongest ? "..." + text.substr(text.size() - kLongest) : text;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::absolute(std::filesystem::path(folder) / name);
    if (::access(file.c_str(), X_OK) == 0 && !is_directory(file)) return file;
  }
  return std::nullopt;
}

CommandResult run(const Command& command) {
  const std::string& name = command.argv.front();
  const std::optional<std::filesystem::path> program = find_program(name);
  if (!program) throw std::runtime_error("`" + name + "` is not installed, or not in PATH");
  Environment environment = command.environment;
  environment.merge(this_environment());
  const Descriptor in = memory_file(command.input);
  const Descriptor out = memory_file();
  const Descriptor err = memory_file();
  const pid_t child = spawn({*program,
                             command.argv,
                             std::move(environment),
                             command.folder,
                             {in.get(), out.get(), err.get()},
                             command.in_this_group ? std::optional(::getpgrp()) : std::nullopt});

  const Seconds began_at = now();
  const int interruption = command.interruption != nullptr ? command.interruption->descriptor() : -1;
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const Seconds taken = now() - began_at;
    const bool interrupted = wait_on(interruption, std::clamp(taken / 20, 0.001, 0.1));
    if (!interrupted && taken < command.limit) continue;
    ::kill(command.in_this_group ? child : -child, SIGKILL);
    ::waitpid(child, &status, 0);
    if (interrupted) throw Interruption::Raised();
    throw std::runtime_error("`" + name + "` did not end within " +
                             std::to_string(std::lround(command.limit)) + " s");
  }
  return {status, contents_of(out), contents_of(err)};
}

std::string output_of(const Command& command) {
  CommandResult outcome = run(command);
  if (outcome.status == 0) return std::move(outcome.out);
  const std::string name = std::filesystem::path(command.argv.front()).filename();
  const std::string complaint = outcome.complaint();
  throw std::runtime_error(complaint.starts_with(name + ":") ? complaint : name + ": " + complaint);
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:@+-/";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string word(1, '\'');
  for (const char next : text) next == '\'' ? word.append(R"('\'')") : word.append(1, next);
  return word + '\'';
}

std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line.append(line.empty() ? "" : " ").append(shell_word(word));
  return line;
}

}  // namespace ratchet::os

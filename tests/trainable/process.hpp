#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace ratchet::test {

using Command = std::vector<std::string>;

/// A new folder, removed with all that is in it.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string operator/(const std::string& name) const { return path_ / name; }
  /// Makes a folder or a file inside, and returns its path.
  std::string make(const std::string& name) const;
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// A program in its own process group, started as a worker starts it or as a person does.
class Process {
 public:
  enum class Started { kByWorker, kByHand };

  explicit Process(const Command& command, Started started = Started::kByWorker);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills the group.
  ~Process();

  void send_line(const std::string& line) const;
  /// Waits for a line on the runner's socket. Throws, with the log, if that closes.
  std::string read_line();
  void close_socket();
  /// Waits for the other end to close (true) or to speak (false).
  bool socket_closes();

  /// Waits until the output has had `text`.
  void await_output(const std::string& text);
  /// Waits until every process that shares the output is gone, and returns all of it.
  std::string all_output();

  void signal(int number) const;
  /// The exit status, or 128 + the signal.
  int wait() const;

 private:
  pid_t pid_ = 0;
  int socket_ = -1;
  int output_ = -1;
  std::string unread_;
  std::string log_;
};

}  // namespace ratchet::test

#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"
#include "script/command_line.hpp"
#include "script/setup.hpp"

namespace ratchet::script {

/// An attempt's commands on this node: the entries of `run` one after another, the last in every rank.
class CommandSequence {
 public:
  /// `environment` and `words` are for rank 0, and hold its folder. The other ranks of its node get
  /// `others_folder`.
  CommandSequence(const Setup& setup, os::Environment environment, Words words,
                  const std::filesystem::path& others_folder);

  /// `output` takes the place of the log for the node's first rank, unless it is -1. It stays the caller's.
  void start(int output);
  /// The shell of the node's first rank; 0 if that does not run.
  pid_t first_process() const;

  /// Call it after SIGCHLD. It starts the next entry when one has ended. Gives the status of waitpid(2) once
  /// all have ended well, or one has not. After `stopping` no further entry starts. If `patient`, the first
  /// rank may still be saving, so only its end counts.
  std::optional<int> advance(bool stopping, bool patient);

  /// Who gave the status, such as "the command" or "rank 3".
  const std::string& culprit() const { return culprit_; }

 private:
  struct Process {
    std::string name;
    os::Spawn command;
    pid_t pid = 0;  ///< while it runs
  };
  using Entry = std::vector<Process>;

  void start_entry();

  std::deque<Entry> entries_;
  int output_ = -1;
  std::string culprit_;
  bool started_ = false;
};

}  // namespace ratchet::script

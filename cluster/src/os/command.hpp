#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"
#include "os/process.hpp"

// Running other programs to their end. These calls block, and any thread may make them.
namespace ratchet::os {

/// Lets one thread end the waits of others, for good.
class Interruption {
 public:
  struct Raised : std::runtime_error {
    Raised() : std::runtime_error("interrupted") {}
  };

  Interruption();

  void raise();
  /// Throws `Raised` as soon as it is.
  void sleep(Seconds seconds) const;
  /// Readable once it is raised.
  int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

struct Command {
  std::vector<std::string> argv;  ///< a first word without `/` is looked for in PATH
  std::string input;
  Environment environment;  ///< on top of this process's
  std::filesystem::path folder;
  Seconds limit = kForever;
  const Interruption* interruption = nullptr;
  /// It stays in this process's group, and so ends with a trial. Otherwise it leads a session of its own.
  bool in_this_group = false;
};

struct CommandResult {
  int status = 0;  ///< of waitpid(2)
  std::string out;
  std::string err;

  /// The end of what it said, on one line; or else how it ended.
  std::string complaint() const;
};

std::optional<std::filesystem::path> find_program(const std::string& name);

/// Waits for the program itself, not for what it leaves running. Throws std::runtime_error if it is not
/// installed; and, after killing it, if it passes its limit or is interrupted.
CommandResult run(const Command& command);

/// Its standard output. Also throws if it fails, with its name and its complaint.
std::string output_of(const Command& command);

/// One word for a POSIX shell, whatever the text.
std::string shell_word(std::string_view text);
std::string shell_words(const std::vector<std::string>& words);

}  // namespace ratchet::os

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/process.hpp"

// A keeper starts the processes of one attempt in the job's environment: on the worker, or as process 1 of
// the container. It connects to its stage, and when that connection closes it ends all that it has started.
namespace ratchet::job {

/// Is the keeper of the stage that listens at this socket.
[[noreturn]] void keep(const std::filesystem::path& stage);

/// What the stage tells a new keeper.
struct Briefing {
  std::filesystem::path installation;  ///< of Ratchet, for PATH and PYTHONPATH
  os::Environment variables;           ///< on top of the keeper's own
};
/// The keeper then serves whoever connects to `listener`.
void brief(const os::Descriptor& keeper, const Briefing& briefing, const os::Descriptor& listener);

/// A process that a keeper runs. If it has not ended, destroying this kills its group.
class Kept {
 public:
  enum class Role : char {
    script = 's',     ///< Ratchet itself, as a runner
    trainable = 't',  ///< a runner too: it has a fourth descriptor, and its group ends with it
    visitor = 'v',
  };

  /// `descriptors` are its standard input, output and error, and a runner's socket. Throws std::system_error
  /// if there is no keeper.
  Kept(const std::filesystem::path& keeper, Role role, const std::filesystem::path& folder,
       const std::vector<std::string>& argv, const std::vector<int>& descriptors);

  void signal(int number) const;

  /// Readable once it has ended.
  int descriptor() const { return socket_.get(); }
  /// The status of waitpid(2); none if the keeper is gone. Throws std::runtime_error if it could not start.
  std::optional<int> wait() const;

 private:
  os::Descriptor socket_;
};

}  // namespace ratchet::job

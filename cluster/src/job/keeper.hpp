#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "os/process.hpp"

// A keeper starts the processes of one attempt in the job's environment: on the worker, or as process 1 of
// the container. It connects to its proxy, and when that connection closes it ends all that it has started.
namespace ratchet::job {

/// Runs this process as the keeper of the proxy that listens at the socket `proxy`.
[[noreturn]] void serve_keeper(const std::filesystem::path& proxy);

/// The proxy sends this to a new keeper before anything else.
struct KeeperSetup {
  std::filesystem::path installation;  ///< of Ratchet, for PATH and PYTHONPATH
  os::Environment variables;           ///< on top of the keeper's own
};
/// Sends `setup` to a new keeper, which from then on serves whoever connects to `listener`.
void set_up_keeper(const os::Descriptor& keeper, const KeeperSetup& setup, const os::Descriptor& listener);

/// A handle on a process that a keeper runs. Destroying the handle kills the process's group, unless the
/// process has ended.
class KeeperChild {
 public:
  enum class Role : char {
    script = 's',     ///< Ratchet itself, as a runner
    trainable = 't',  ///< a runner too: it has a fourth descriptor, and its group ends with it
    exec = 'v',
  };

  /// `descriptors` are its standard input, output and error, and a runner's socket. Throws std::system_error
  /// if there is no keeper.
  KeeperChild(const std::filesystem::path& keeper, Role role, const std::filesystem::path& folder,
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

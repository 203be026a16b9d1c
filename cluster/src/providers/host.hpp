#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "os/command.hpp"
#include "providers/host_options.hpp"

namespace ratchet::providers {

/// The user's home folder on this machine.
std::filesystem::path home_folder();

/// Defines the shell function `exec_as_typed COMMAND`, which runs it in the shell's place, as if the user had
/// logged in and typed it: with ~/.bashrc, which does nothing unless its shell is interactive. A container
/// has no login, since that would replace its image's PATH.
std::string as_typed_function(bool in_container = false);

/// A machine that runs scripts: this one, or another through the user's `ssh`. Calls block, and throw
/// std::runtime_error with the machine's own words.
class Host {
 public:
  struct Unreachable : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  /// This machine.
  Host() = default;
  /// `address` is what `ssh` takes, and `options` come before it.
  Host(std::string address, const HostSettings::Auth& auth, std::vector<std::string> options = {});

  /// The same host, whose calls end when that is raised.
  Host under(const os::Interruption* interruption) const;

  bool is_local() const { return address_.empty(); }
  const std::string& address() const { return address_; }
  /// Its name or number on the network, by the user's ssh config.
  std::string network_name() const;

  /// Runs a POSIX script in the home folder. It is in no command line, so it may hold keys. Returns the lines
  /// that it gave to the function `answer`, since a login may print anything. `fail TEXT` ends it.
  std::vector<std::string> run(const std::string& script, Seconds limit = kForever) const;

  /// A folder's contents go into `remote`, and a file takes that name. `flags` are rsync's.
  void send(const std::filesystem::path& local, const std::string& remote,
            std::vector<std::string> flags = {}) const;
  /// The same, the other way: `remote` ends with a slash for a folder's contents.
  void fetch(const std::string& remote, const std::filesystem::path& local,
             std::vector<std::string> flags = {}) const;

  /// Starts `ssh FLAGS` with a script, and with these descriptors as its standard streams.
  os::Spawn ssh(const std::vector<std::string>& flags, const std::string& script,
                std::vector<int> streams) const;

  /// Waits, unless it is interrupted.
  void pause(Seconds seconds) const;

 private:
  std::vector<std::string> ssh_words(const std::vector<std::string>& flags = {}) const;
  std::string rsync_path(const std::string& path) const;
  void rsync(std::vector<std::string> flags, const std::string& from, const std::string& to) const;

  std::string address_;
  std::vector<std::string> options_;
  const os::Interruption* interruption_ = nullptr;
};

/// Forwards a Unix socket on a host to one on this machine, through `ssh`. The forwarding ends with this
/// object or this process.
class SocketForward {
 public:
  /// Returns once it is open. The script `prelude` runs in its login first.
  SocketForward(const Host& host, const std::string& remote_socket, const std::string& local_socket,
                const std::string& prelude);
  SocketForward(const SocketForward&) = delete;
  SocketForward& operator=(const SocketForward&) = delete;
  ~SocketForward() { close(); }

  bool is_open();

 private:
  void close();

  os::Ends lifeline_ = os::make_pipe();
  pid_t ssh_ = 0;
};

}  // namespace ratchet::providers

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace ratchet::dashboard {

class Listener;

/// Serves the dashboard on loopback for as long as it lives, from threads of its own that take no signals.
class Server {
 public:
  /// A single folder is an experiment's or a lasting head's, and need not exist yet. Several are experiments'
  /// that are compared. Port 0 takes the one that these folders had last time, or else any that is free.
  /// Throws InputError if the port cannot be had, or if this build has no Chart.js.
  Server(std::vector<std::filesystem::path> dirs, int port);
  ~Server();

  /// With the token that every request needs.
  std::string address() const;

 private:
  std::string token_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace ratchet::dashboard

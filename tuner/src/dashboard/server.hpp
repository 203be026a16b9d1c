#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace ratchet::dashboard {

class Listener;

/// Serves the dashboard on loopback for as long as it lives, from threads of its own that take no signals.
class Server {
 public:
  /// `dir` is an experiment's folder or a lasting head's, and need not exist yet. Port 0 picks a free one.
  /// Throws InputError if the port cannot be had, or if this build has no Chart.js.
  Server(const std::filesystem::path& dir, int port);
  ~Server();

  /// With the token that every request needs.
  std::string address() const;

 private:
  std::string token_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace ratchet::dashboard

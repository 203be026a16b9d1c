#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "messages/frames.hpp"
#include "os/loop.hpp"
#include "transport/keys.hpp"

namespace ratchet::transport {

/// The head's socket. A peer that sends what cannot be decoded gets a `Refusal`.
class Listener {
 public:
  struct Events {
    std::function<void(msg::Route, msg::Packet)> on_packet;
    /// Follows the last packet of the connection.
    std::function<void(msg::Route)> on_closed;
  };

  /// Listens on a Unix socket, which must be in a private folder.
  Listener(os::Loop& loop, const std::filesystem::path& socket, Events events);
  /// Waits a moment for what is still unsent.
  ~Listener();

  /// Listens on TCP too, for peers that have the client key. Port 0 picks one. Returns the port; throws
  /// std::system_error.
  int listen(const std::string& host, int port, const Keys& keys);

  bool takes_remote_peers() const { return takes_remote_peers_; }

  /// Drops the packet if the peer is gone or far behind.
  void send(msg::Route route, const msg::Packet& packet);

 private:
  class State;
  std::unique_ptr<State> state_;
  bool takes_remote_peers_ = false;
};

}  // namespace ratchet::transport

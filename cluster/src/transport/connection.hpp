#pragma once

#include <functional>
#include <memory>
#include <string>

#include "messages/frames.hpp"
#include "os/loop.hpp"
#include "transport/keys.hpp"

namespace ratchet::transport {

class Socket;

/// One try at being connected to a head. Once it is down it stays down; it may be destroyed inside a
/// callback.
class Connection {
 public:
  enum class Down {
    unreachable,  ///< nobody answered
    closed,       ///< after it was up
    hung_up,      ///< in the handshake, as a head does when it is addressed by the wrong public key
    denied,       ///< the head does not know the client key
  };

  struct Events {
    std::function<void()> on_up;
    /// What cannot be decoded comes as a `Refusal`.
    std::function<void(msg::Packet)> on_packet;
    std::function<void(Down)> on_down;
  };

  Connection(os::Loop& loop, const Address& address, Events events);
  /// If it is up, the end of the process waits a moment for what is still unsent.
  ~Connection();

  /// Queued until the connection is up. Dropped if the head is far behind.
  void send(const msg::Packet& packet);

 private:
  void on_event(int event);
  void go_down(Down why);

  Events events_;
  bool up_ = false;
  bool down_ = false;
  std::unique_ptr<Socket> socket_;
  os::Timer patience_;
  os::Lifetime lifetime_;
};

}  // namespace ratchet::transport

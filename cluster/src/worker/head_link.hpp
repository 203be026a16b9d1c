#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "transport/connection.hpp"

namespace ratchet::worker {

/// Keeps a worker connected to whichever head is there. Checkpoints have a connection of their own, so that
/// they never delay a heartbeat or a result.
///
/// A head that will not have this worker is a std::runtime_error, thrown from the loop.
class HeadLink {
 public:
  struct Events {
    /// Asked before each try. If it throws after the first, the last address is used.
    std::function<transport::Address()> address;
    std::function<void()> on_connected;
    std::function<void()> on_disconnected;
    std::function<void(msg::Packet)> on_packet;
    std::function<void(const std::string&)> say;
  };

  HeadLink(os::Loop& loop, Events events);

  const transport::Address& address() const { return address_; }

  // Both drop the packet while there is no head.
  void send(const msg::Packet& packet);
  void send_bulk(const msg::Packet& packet);

 private:
  void connect();
  void on_down(transport::Connection::Down why);
  void receive(msg::Packet packet);

  os::Loop& loop_;
  Events events_;
  transport::Address address_;
  std::unique_ptr<transport::Connection> control_;
  std::unique_ptr<transport::Connection> bulk_;
  bool up_ = false;
  bool was_up_ = false;
  int tries_ = 0;
  int hang_ups_ = 0;
  os::Timer retry_;
};

}  // namespace ratchet::worker

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <zmq.hpp>

#include "os/loop.hpp"

namespace ratchet::transport {

/// The process's one context. It lasts while any socket does, and its end waits for lingering messages.
std::shared_ptr<zmq::context_t> shared_context();

/// A ZeroMQ socket on the loop. It never blocks, and may be destroyed inside its callback.
class Socket {
 public:
  using Parts = std::vector<zmq::message_t>;

  Socket(os::Loop& loop, zmq::socket_type type, std::function<void(Parts&)> on_message);
  ~Socket();

  /// For options.
  zmq::socket_t& raw() { return socket_; }

  // Both are for before the loop next runs.
  void connect(const std::string& endpoint);
  /// If false, errno says why.
  bool bind(const std::string& endpoint);

  enum class Sent { queued, full, unreachable };
  Sent send(Parts parts);

  /// Delivers what has come, up to a fair share of the loop's time.
  void receive();

  /// Passes on these ZMQ_EVENT_s, each with its value.
  void monitor(int events, std::function<void(int event, int value)> on_event);

 private:
  bool has_input();
  void receive_soon();

  os::Loop& loop_;
  std::shared_ptr<zmq::context_t> context_;
  zmq::socket_t socket_;
  std::function<void(Parts&)> on_message_;
  bool receive_is_due_ = false;
  std::unique_ptr<Socket> monitor_;
  os::Loop::Subscription readable_;
  os::Lifetime lifetime_;
};

/// Takes the bytes over without copying them.
zmq::message_t message_of(std::string bytes);

template <class... Messages>
Socket::Parts parts_of(Messages... messages) {
  Socket::Parts parts;
  (parts.push_back(std::move(messages)), ...);
  return parts;
}

}  // namespace ratchet::transport

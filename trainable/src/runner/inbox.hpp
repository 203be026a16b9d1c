#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "runner/protocol.hpp"

namespace ratchet::runner {

/// Reads orders from the worker's socket. Finding it closed ends the runner's process group.
class Inbox {
 public:
  explicit Inbox(int socket) : socket_(socket) {}

  /// Waits for the next order. Throws std::invalid_argument if it is unreadable.
  Order receive();

  /// Whether the next order is a halt; it stays unread. Any thread may ask, as often as it likes: the socket
  /// is looked at once after each order, and then once in 200 µs at most.
  bool halted(Clock::time_point now);

 private:
  void read(int flags);

  const int socket_;
  std::mutex reading_;
  std::string unread_;
  std::atomic<bool> halted_{false};
  std::atomic<Clock::time_point> next_look_{Clock::time_point::min()};
};

}  // namespace ratchet::runner

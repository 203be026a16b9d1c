#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "os/loop.hpp"

namespace ratchet::job {

/// One end of the connection between `ratchet exec` and a worker. Its packets travel through the head as
/// `msg::Tunnel`. The head may drop one, so each message is repeated until it is acknowledged, and only then
/// is the next one sent.
class ExecChannel {
 public:
  static constexpr std::size_t kChunk = 64 << 10;

  enum class Kind : char {
    // To the worker.
    start = 's',  ///< words: TERM, or an empty one for no terminal; a `size`; the command
    input = 'i',  ///< empty at its end
    size = 'w',   ///< "rows columns"
    // From the worker.
    output = 'o',
    errors = 'e',
    status = 'x',   ///< as a shell gives it
    failure = 'f',  ///< why there will be no status
  };

  struct Events {
    std::function<void(std::string)> send;
    /// The next comes after `acknowledge`.
    std::function<void(Kind, const std::string&)> on_message;
    /// All that was sent has been acknowledged.
    std::function<void()> on_idle;
  };

  ExecChannel(os::Loop& loop, Events events);

  void send(Kind kind, const std::string& bytes);
  bool idle() const { return unacknowledged_.empty(); }

  void on_packet(const std::string& packet);
  void acknowledge();

 private:
  void transmit();

  Events events_;
  std::deque<std::string> unacknowledged_;
  std::uint64_t delivered_ = 0;  ///< of those sent
  std::uint64_t received_ = 0;
  std::uint64_t acknowledged_ = 0;  ///< of those received
  os::Timer repeat_;
};

}  // namespace ratchet::job

#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>

namespace ratchet::runner {

/// Writes events to the worker's socket, in order. Finding it closed ends the runner's process group.
/// An outbox must last as long as the process.
class Outbox {
 public:
  explicit Outbox(int socket) : socket_(socket) {}

  void send(std::string_view events);

  /// May hold `events` for a millisecond, so that many share one write. The first call starts a thread, which
  /// sends them even if the caller then hangs.
  void send_soon(std::string_view events);

 private:
  void write_held();
  [[noreturn]] void write_in_background();

  const int socket_;
  bool has_thread_ = false;
  std::mutex mutex_;
  std::condition_variable holding_;
  std::string held_;
};

}  // namespace ratchet::runner

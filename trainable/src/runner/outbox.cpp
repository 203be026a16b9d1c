#include "runner/outbox.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "runner/process.hpp"

namespace ratchet::runner {
namespace {

constexpr auto kLongestHold = std::chrono::milliseconds(1);
constexpr std::size_t kMostHeldBytes = 32'768;

}  // namespace

void Outbox::send(std::string_view events) {
  const std::scoped_lock lock(mutex_);
  held_ += events;
  write_held();
}

void Outbox::send_soon(std::string_view events) {
  if (!has_thread_) {
    std::thread([this] { write_in_background(); }).detach();
    has_thread_ = true;
  }
  const std::scoped_lock lock(mutex_);
  if (held_.empty()) holding_.notify_one();
  held_ += events;
  if (held_.size() >= kMostHeldBytes) write_held();
}

void Outbox::write_held() {
  for (std::string_view rest = held_; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EINTR) {
      process::kill_group();
    }
  }
  held_.clear();
}

void Outbox::write_in_background() {
  process::leave_signals_to_other_threads();
  std::unique_lock lock(mutex_);
  while (true) {
    holding_.wait(lock, [this] { return !held_.empty(); });
    lock.unlock();
    std::this_thread::sleep_for(kLongestHold);
    lock.lock();
    write_held();
  }
}

}  // namespace ratchet::runner

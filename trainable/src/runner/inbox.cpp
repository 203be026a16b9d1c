#include "runner/inbox.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "runner/process.hpp"

namespace ratchet::runner {
namespace {

constexpr auto kLookInterval = std::chrono::microseconds(200);

bool is_halt(std::string_view line) {
  try {
    return std::holds_alternative<Halt>(parse_order(line));
  } catch (const std::invalid_argument&) {
    return true;  // end the run, so that receive() reports it
  }
}

}  // namespace

Order Inbox::receive() {
  const std::scoped_lock lock(reading_);
  halted_ = false;
  next_look_ = Clock::time_point::min();
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    const std::size_t searched = unread_.size();
    if (searched > kMaxLineBytes) throw std::invalid_argument("an order is over the limit of 4 MiB");
    read(0);
    end = unread_.find('\n', searched);
  }
  Order order = parse_order(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  return order;
}

bool Inbox::halted(Clock::time_point now) {
  if (halted_ || now < next_look_.load(std::memory_order_relaxed)) return halted_;
  const std::unique_lock lock(reading_, std::try_to_lock);
  if (!lock) return halted_;
  next_look_ = now + kLookInterval;
  if (process::is_forked_child()) return false;
  read(MSG_DONTWAIT);
  const std::size_t end = unread_.find('\n');
  halted_ = end != std::string::npos && is_halt(std::string_view(unread_).substr(0, end));
  return halted_;
}

void Inbox::read(int flags) {
  std::array<char, 16'384> bytes;
  const ssize_t count = recv(socket_, bytes.data(), bytes.size(), flags);
  if (count > 0) {
    unread_.append(bytes.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    process::kill_group();
  }
}

}  // namespace ratchet::runner

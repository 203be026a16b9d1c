#include "job/exec_channel.hpp"

#include <cstdlib>
#include <utility>

// A packet is a kind's letter, a number, a line break and the bytes. Messages count from 1.
namespace ratchet::job {
namespace {

constexpr char kAcknowledgement = 'a';
constexpr Seconds kRepeatInterval = 1;

std::string header(char kind, std::uint64_t number) {
  return std::string(1, kind).append(std::to_string(number)).append(1, '\n');
}

}  // namespace

ExecChannel::ExecChannel(os::Loop& loop, Events events)
    : events_(std::move(events)), repeat_(loop, [this] { transmit(); }) {}

void ExecChannel::send(Kind kind, const std::string& bytes) {
  unacknowledged_.push_back(header(static_cast<char>(kind), delivered_ + unacknowledged_.size() + 1) + bytes);
  if (unacknowledged_.size() == 1) transmit();
}

void ExecChannel::transmit() {
  if (idle()) return;
  events_.send(unacknowledged_.front());
  repeat_.set_in(kRepeatInterval);
}

void ExecChannel::acknowledge() {
  acknowledged_ = received_;
  events_.send(header(kAcknowledgement, acknowledged_));
}

void ExecChannel::on_packet(const std::string& packet) {
  const std::size_t end = packet.find('\n');
  if (end == std::string::npos) return;
  const std::uint64_t number = std::strtoull(packet.c_str() + 1, nullptr, 10);
  if (packet.front() == kAcknowledgement) {
    if (idle() || number != delivered_ + 1) return;
    ++delivered_;
    unacknowledged_.pop_front();
    idle() ? events_.on_idle() : transmit();
  } else if (acknowledged_ == received_ && number == received_) {
    acknowledge();
  } else if (acknowledged_ == received_ && number == received_ + 1) {
    ++received_;
    events_.on_message(static_cast<Kind>(packet.front()), packet.substr(end + 1));
  }
}

}  // namespace ratchet::job

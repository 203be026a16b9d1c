#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "messages/frames.hpp"

// The transport may drop, repeat and reorder frames. Within a session each side sees a prefix of what the
// other sent, in order and once. A gap ends the session. The worker then opens a new one, in which each side
// repeats from its own state whatever still matters, so no queue of old frames is kept. Heartbeats are
// numbered too, which is how the loss of a last frame is noticed.
namespace ratchet::logic {

enum class Arrival { next, stale, gap };

/// The worker's end.
class WorkerSession {
 public:
  explicit WorkerSession(WorkerId worker) { stamp_.worker = worker; }

  /// Abandons the current session.
  void open();

  /// True once the head has answered `Hello`. Until then nothing else may be sent.
  bool established() const { return stamp_.epoch != 0; }

  /// The same each time, since `Hello` is repeated until it is answered.
  msg::Stamp hello() const { return {stamp_.worker, stamp_.session, 0, 1}; }
  msg::Stamp next();

  Arrival check(const msg::Stamp& stamp);

 private:
  msg::Stamp stamp_;
  std::uint64_t seen_ = 0;
};

/// The head's end.
class HeadSession {
 public:
  HeadSession() = default;

  /// `epoch` is random and not 0. It tells this session from one that an earlier head, or this head before it
  /// gave the worker up, began on a copy of the same `Hello`.
  HeadSession(const msg::Stamp& hello, std::uint64_t epoch) : stamp_{hello.worker, hello.session, epoch, 0} {}

  static bool is_hello(const msg::WorkerFrame& frame);

  /// The answer to a frame that belongs to no live session.
  static msg::HeadFrame reset(const msg::Stamp& stamp) {
    return {{stamp.worker, stamp.session, stamp.epoch, 0}, {}};
  }

  bool is_replaced_by(const msg::Stamp& hello) const { return hello.session > stamp_.session; }
  /// From now on each side finds a gap in whatever the other sends.
  void break_off() {
    stamp_.epoch = stamp_.epoch % ~std::uint64_t{0} + 1;
    ++stamp_.number;
  }

  std::uint64_t epoch() const { return stamp_.epoch; }

  msg::Stamp next();
  Arrival check(const msg::Stamp& stamp);

 private:
  msg::Stamp stamp_;
  std::uint64_t seen_ = 1;
};

/// Roughly the bytes that a message takes on the wire.
std::size_t weight(const Result& result);
std::size_t weight(const msg::ToHead& message);
std::size_t weight(const msg::ToWorker& message);

/// A frame takes no more messages once it weighs this much.
inline constexpr std::size_t kFrameWeight = 1 << 20;

/// Empties `messages` into one or more calls of `send`, each with one frame's worth.
template <class Message, class Send>
void send_in_frames(std::vector<Message>& messages, const Send& send) {
  std::vector<Message> frame;
  std::size_t total = 0;
  for (Message& message : messages) {
    if (total >= kFrameWeight) {
      send(std::exchange(frame, {}));
      total = 0;
    }
    total += weight(message);
    frame.push_back(std::move(message));
  }
  messages.clear();
  send(std::move(frame));
}

}  // namespace ratchet::logic

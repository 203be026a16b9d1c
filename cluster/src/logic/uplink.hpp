#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "logic/delivery.hpp"
#include "logic/worker_io.hpp"

namespace ratchet::logic {

/// What the attempts of one worker share: the time, and the messages on their way to the head.
struct Uplink {
  /// How long a message that nobody waits for may be held, to share a frame with later ones.
  static constexpr Seconds kLinger = 0.02;

  WorkerIo& io;
  WorkerSession session;
  Seconds now = 0;
  double unix_time = 0;
  std::vector<msg::ToHead> outbox;
  Seconds send_by = kForever;
  Seconds tend_by = kForever;  ///< before then, no attempt is overdue or has been given its slot
  bool may_have_log = false;   ///< that some attempt has yet to send

  /// Between sessions the message is dropped: the next session repeats what matters.
  void tell(msg::ToHead message, Seconds linger = 0) {
    if (!session.established()) return;
    outbox.push_back(std::move(message));
    send_within(linger);
  }

  void send_within(Seconds linger) { send_by = std::min(send_by, now + linger); }
  void tend_within(Seconds limit) { tend_by = std::min(tend_by, now + limit); }
};

}  // namespace ratchet::logic

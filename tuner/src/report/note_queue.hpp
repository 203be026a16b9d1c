#pragma once

#include <cstdint>
#include <vector>

#include "core/records.hpp"

namespace ratchet::report {

/// Notes that wait to be shown. It thins out those about trials, and holds a bounded number of bytes. Times
/// are readings of a monotonic clock.
class NoteQueue {
 public:
  /// Whether the note was kept.
  bool push(const core::Note& note, Seconds now);

  /// Empties the queue. A last note counts those that were left out: every few seconds, or if `is_last`.
  std::vector<core::Note> take(Seconds now, bool is_last);

  bool empty() const { return notes_.empty(); }

 private:
  static constexpr double kBurst = 100;

  std::vector<core::Note> notes_;
  std::size_t bytes_ = 0;
  double allowance_ = kBurst;  ///< how many notes about trials may pass right now
  Seconds refilled_at_ = 0;
  std::int64_t thinned_ = 0;
  std::int64_t dropped_ = 0;
  Seconds count_due_at_ = 0;
  double left_out_at_ = 0;  ///< the Unix time of the newest note that was left out
};

}  // namespace ratchet::report

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "messages/to_head.hpp"

// What an attempt has produced and the head does not have yet. Both kinds are bounded in bytes.
namespace ratchet::logic {

/// Results are kept until the head has committed them. None is ever dropped: the attempt waits instead.
class ResultBacklog {
 public:
  void add(Result result);
  void acknowledge(std::int64_t stored);

  /// Marks every result that is held as unsent.
  void rewind() { sent_ = acknowledged_; }

  bool has_unsent() const { return sent_ < acknowledged_ + std::ssize(held_); }

  /// The next unsent results, as many as suit one message.
  msg::Results take();

  bool full() const;

 private:
  std::deque<Result> held_;
  std::size_t bytes_ = 0;
  std::int64_t acknowledged_ = 0;
  std::int64_t sent_ = 0;
};

/// Output never makes a trial wait. When it comes faster than the head takes it, the oldest is dropped.
class LogBacklog {
 public:
  void add(std::string_view bytes);
  bool empty() const { return unsent_.empty(); }

  /// The next unsent bytes, as many as suit one message. They say how much was dropped before them.
  std::string take();

  /// The last few lines, sent or not.
  std::string tail() const;

 private:
  std::string unsent_;
  std::string recent_;
  std::uint64_t dropped_ = 0;
};

}  // namespace ratchet::logic

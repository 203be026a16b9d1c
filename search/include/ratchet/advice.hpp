#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ratchet/trial_observer.hpp>

namespace ratchet {

/// What a searcher's model tells the scheduler. It is a small value, so that the two can live on different
/// threads. Each advice replaces the one before.
struct Advice {
  /// A trial, as of its report at `iteration`.
  struct Prospect {
    TrialId trial{};
    std::int64_t iteration = 0;

    bool operator==(const Prospect&) const = default;
  };

  /// Results before this iteration say too little about final ones to stop a trial for.
  std::int64_t judge_from = 0;
  /// The trials that promise more for their cost than a new one does, the most promising first.
  std::vector<Prospect> resume;

  /// One line of ASCII.
  std::string to_string() const;
  /// Throws std::invalid_argument.
  static Advice from_string(std::string_view text);

  bool operator==(const Advice&) const = default;
};

}  // namespace ratchet

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "messages/ids.hpp"

namespace ratchet::core {

/// Says when an experiment has stalled, once for each time that it does.
class StallWatch {
 public:
  struct Signs {
    std::int64_t progress = 0;  ///< changes with each result, and whenever a trial ends
    bool is_excused = false;    ///< it runs a job, which need have no results, or it waits for its turn
    bool is_stranded = false;   ///< nothing runs, no worker can take a trial, and none is being started
  };

  /// Returns how long it has had no progress, if that has just become a stall. `limit` takes the place of the
  /// default ones.
  std::optional<Seconds> review(Seconds now, const Signs& signs, std::optional<Seconds> limit);

 private:
  std::optional<std::int64_t> progress_;
  Seconds progress_at_ = 0;
  Seconds had_hope_at_ = 0;
  Seconds longest_gap_ = 0;
  bool is_stalled_ = false;
};

}  // namespace ratchet::core

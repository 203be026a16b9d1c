#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "store/reader.hpp"

namespace ratchet::report {

struct Work {
  std::int64_t steps = 0;
  Seconds seconds = 0;

  void add(const Work& more) {
    steps += more.steps;
    seconds += more.seconds;
  }
};

/// What a kill, a notice or a retried failure cost.
struct Interruption {
  Work lost;
  Work at_stake;  ///< all that the trial had done, which it would have lost without checkpoints
};

/// An attempt, with when it really ended and what that cost.
struct Stint {
  core::AttemptRecord attempt;
  double end = 0;  ///< Unix time; now, if it is running
  bool restored = false;
  std::optional<Interruption> interruption;
};

class Stints {
 public:
  /// The reader must outlive this object.
  Stints(const store::Folder& folder, store::Reader& reader);

  std::vector<Stint> of(const core::TrialRecord& trial) const;
  /// Of every trial, in the order in which they began.
  std::vector<Stint> all() const;
  std::vector<Interruption> interruptions_of(const core::TrialRecord& trial) const;

  /// The time that a command has lost before its first result. No step stands for it, so the trial's
  /// `seconds_repeated` lacks it.
  Seconds lost_before_results(const core::TrialRecord& trial) const;

 private:
  double end_of(const core::AttemptRecord& attempt) const;

  store::Reader& reader_;
  std::map<double, double> lives_of_heads_;
};

}  // namespace ratchet::report

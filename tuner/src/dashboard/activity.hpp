#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "json/writer.hpp"
#include "store/reader.hpp"

namespace ratchet::dashboard {

/// Seconds are the steps at the trial's mean pace. For a trial that reports nothing they are its attempts'.
struct Work {
  std::int64_t steps = 0;
  Seconds seconds = 0;
};

/// What a kill, a notice or a retried failure cost.
struct Interruption {
  Work lost;
  Work at_stake;  ///< all that the trial had done, which it would have lost without checkpoints
};

/// An attempt as the dashboard shows it.
struct Stint {
  core::AttemptRecord attempt;
  double end = 0;  ///< Unix time; now, if it is running
  bool restored = false;
  std::optional<Interruption> interruption;
};

std::vector<Stint> stints_of(store::Reader& reader, const core::TrialRecord& trial);
/// Of every trial, in the order in which they began.
std::vector<Stint> all_stints(store::Reader& reader);

/// Adds the stint's members to the open JSON object.
void append_members(json::Writer& out, const Stint& stint);

/// Seconds since the first attempt began. A long time with no attempt is left out, or an experiment that was
/// resumed a week later would be two slivers.
class Axis {
 public:
  struct Gap {
    double start = 0;  ///< Unix time
    Seconds length = 0;
  };

  /// `stints` are in the order in which they began.
  explicit Axis(const std::vector<Stint>& stints);

  double at(double unix_time) const;
  double length() const { return at(end_); }
  const std::vector<Gap>& gaps() const { return gaps_; }

 private:
  double start_ = 0;
  double end_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace ratchet::dashboard

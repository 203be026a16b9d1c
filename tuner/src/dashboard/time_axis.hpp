#pragma once

#include <vector>

#include "report/stints.hpp"

namespace ratchet::dashboard {

/// Seconds since the first attempt began. A long time with no attempt is left out, or an experiment that was
/// resumed a week later would be two slivers.
class TimeAxis {
 public:
  struct Gap {
    double start = 0;  ///< Unix time
    Seconds length = 0;
  };

  /// `stints` are in the order in which they began.
  explicit TimeAxis(const std::vector<report::Stint>& stints);

  double at(double unix_time) const;
  double length() const { return at(end_); }
  const std::vector<Gap>& gaps() const { return gaps_; }

 private:
  double start_ = 0;
  double end_ = 0;
  std::vector<Gap> gaps_;
};

}  // namespace ratchet::dashboard

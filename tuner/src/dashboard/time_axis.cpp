#include "dashboard/time_axis.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::dashboard {

TimeAxis::TimeAxis(const std::vector<report::Stint>& stints) {
  constexpr Seconds kShortestGap = 60;
  constexpr double kShareOfBusyTime = 0.25;
  if (stints.empty()) return;
  start_ = end_ = stints.front().attempt.started_at;
  Seconds idle = 0;
  for (const report::Stint& stint : stints) {
    if (stint.attempt.started_at > end_) {
      gaps_.push_back({end_, stint.attempt.started_at - end_});
      idle += gaps_.back().length;
    }
    end_ = std::max(end_, stint.end);
  }
  const Seconds shortest = std::max(kShortestGap, kShareOfBusyTime * (end_ - start_ - idle));
  std::erase_if(gaps_, [&](const Gap& gap) { return gap.length < shortest; });
}

double TimeAxis::at(double unix_time) const {
  constexpr double kPerSecond = 1e4;  // more digits would only lengthen the answers
  double seconds = unix_time - start_;
  for (const Gap& gap : gaps_) seconds -= std::clamp(unix_time - gap.start, 0.0, gap.length);
  return std::round(std::max(seconds, 0.0) * kPerSecond) / kPerSecond;
}

}  // namespace ratchet::dashboard

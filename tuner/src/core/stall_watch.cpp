#include "core/stall_watch.hpp"

#include <algorithm>

namespace ratchet::core {
namespace {

constexpr Seconds kLongestStranding = 60;
constexpr Seconds kLongestSilence = 1800;
constexpr double kGapsToStall = 5;

}  // namespace

std::optional<Seconds> StallWatch::review(Seconds now, const Signs& signs, std::optional<Seconds> limit) {
  if (!progress_ || !signs.is_stranded) had_hope_at_ = now;
  const Seconds gap = now - progress_at_;
  if (progress_ != signs.progress || signs.is_excused) {
    if (progress_) longest_gap_ = std::max(longest_gap_, is_stalled_ ? std::min(gap, kLongestSilence) : gap);
    progress_ = signs.progress;
    progress_at_ = now;
    is_stalled_ = false;
    return std::nullopt;
  }
  const bool is_due = limit ? gap >= *limit
                            : now - had_hope_at_ >= kLongestStranding ||
                                  gap >= std::max(kLongestSilence, kGapsToStall * longest_gap_);
  if (!is_due || is_stalled_) return std::nullopt;
  is_stalled_ = true;
  return gap;
}

}  // namespace ratchet::core

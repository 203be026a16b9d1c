#include "core/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>

namespace ratchet::core {

Seconds WorkLeft::time_on(std::int64_t slots) const {
  const double width =
      std::min(static_cast<double>(slots), std::ceil(fresh) + static_cast<double>(begun.size()));
  const Seconds as_planned = std::reduce(begun.begin(), begun.end(), planned) / static_cast<double>(slots);
  if (width < 1) return std::min(as_planned + late_leader, budget);
  const auto count = static_cast<std::size_t>(width);
  std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> free_at({}, std::vector<Seconds>(count));
  Seconds end = 0;
  const auto place = [&](Seconds length) {
    const Seconds done_at = free_at.top() + length;
    end = std::max(end, done_at);
    free_at.pop();
    free_at.push(done_at);
  };
  std::ranges::for_each(begun, place);
  // Whole rounds delay all slots alike, so only the last two are dealt out.
  const double rounds = std::max(0.0, std::floor(fresh / width) - 1);
  const auto dealt = static_cast<std::int64_t>(std::ceil(fresh - rounds * width));
  for (std::int64_t trial = 0; trial < dealt; ++trial) place(each);
  const Seconds all = std::max(end + rounds * each + (fresh > 0 ? overrun : 0), as_planned) + late_leader;
  const Seconds alone = std::min(budget, std::max(late_leader, may_narrow ? each + overrun : 0));
  return std::min(all, alone + (budget - alone) / width + step);
}

}  // namespace ratchet::core

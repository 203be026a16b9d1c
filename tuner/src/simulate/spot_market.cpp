#include "simulate/spot_market.hpp"

#include <algorithm>
#include <cmath>

namespace ratchet::simulate {

double draw_exponential(core::Tokens& luck, double mean) {
  return -std::log1p(-static_cast<double>(luck.next() >> 11) * 0x1p-53) * mean;
}

SpotMarket::Outage SpotMarket::outage_at(const std::string& zone, Seconds time) {
  if (availability_ >= 1) return {kForever, kForever};
  if (availability_ <= 0) return {0, kForever};
  std::uint64_t key = seed_;
  for (const char letter : zone) key = core::Tokens(key ^ static_cast<unsigned char>(letter)).next();
  auto& [luck, outages] =
      zones_.try_emplace(zone, Zone{core::Tokens(core::Tokens(key).next())}).first->second;
  while (outages.empty() || outages.back().to <= time) {
    const bool begins_without = outages.empty() && std::exp(-draw_exponential(luck, 1)) > availability_;
    const Seconds from =
        (outages.empty() ? 0 : outages.back().to) +
        (begins_without ? 0 : draw_exponential(luck, outage_ * availability_ / (1 - availability_)));
    outages.push_back({from, from + draw_exponential(luck, outage_)});
  }
  return *std::ranges::upper_bound(outages, time, {}, &Outage::to);
}

std::vector<SpotMarket::Outage> SpotMarket::outages(const std::string& zone, Seconds until) {
  std::vector<Outage> found;
  for (Outage next = outage_at(zone, 0); next.from < until; next = outage_at(zone, next.to)) {
    found.push_back(next);
    if (next.to >= until) break;
  }
  return found;
}

}  // namespace ratchet::simulate

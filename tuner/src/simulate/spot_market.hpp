#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/tokens.hpp"
#include "messages/ids.hpp"

namespace ratchet::simulate {

/// A number from the exponential distribution with this mean.
double draw_exponential(core::Tokens& luck, double mean);

/// When each zone has spot capacity. Times with it and without it take turns, and their lengths are
/// exponential. A zone's history depends on the seed and on its name alone, so all policies meet the same.
class SpotMarket {
 public:
  struct Outage {
    Seconds from = 0;
    Seconds to = 0;
  };

  SpotMarket(double availability, Seconds outage, std::uint64_t seed)
      : availability_(availability), outage_(outage), seed_(seed) {}

  /// The one that is under way at this time, or else the next. It may begin and end at kForever.
  Outage outage_at(const std::string& zone, Seconds time);
  /// Those that begin before this time.
  std::vector<Outage> outages(const std::string& zone, Seconds until);

 private:
  struct Zone {
    core::Tokens luck;
    std::vector<Outage> outages;
  };

  double availability_;
  Seconds outage_;
  std::uint64_t seed_;
  std::map<std::string, Zone> zones_;
};

}  // namespace ratchet::simulate

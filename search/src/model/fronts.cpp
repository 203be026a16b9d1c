#include "model/fronts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

namespace ratchet::search {
namespace {

using Points = std::vector<std::vector<double>>;
using Indexes = std::vector<std::size_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Indexes up_to(std::size_t count) {
  Indexes indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

/// The crowding distance of NSGA-II, for the distinct points of one front. It is infinite at the ends.
std::vector<double> room_around(const Points& front) {
  std::vector<double> room(front.size());
  Indexes order = up_to(front.size());
  for (std::size_t loss = 0; loss < front.front().size(); ++loss) {
    const auto at = [&](std::size_t rank) { return front[order[rank]][loss]; };
    std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(front[index][loss], index); });
    const double range = at(order.size() - 1) - at(0);
    if (range > 0 || order.size() == 1) room[order.front()] = kInfinity;
    if (!(range > 0 && range < kInfinity)) continue;
    for (std::size_t rank = 1; rank < order.size(); ++rank)
      room[order[rank]] += (at(std::min(rank + 1, order.size() - 1)) - at(rank - 1)) / range;
  }
  return room;
}

std::vector<double> places_of(const Points& points) {
  const Indexes numbers = front_numbers(points);
  std::map<std::size_t, std::map<std::vector<double>, Indexes>> fronts;
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (std::isfinite(points[index].front())) fronts[numbers[index]][points[index]].push_back(index);
  }
  std::vector<double> places(points.size(), kInfinity);
  double ahead = 0;
  for (const auto& [number, members] : fronts) {
    Points distinct;
    std::vector<const Indexes*> holders;
    for (const auto& [point, indexes] : members) {
      distinct.push_back(point);
      holders.push_back(&indexes);
    }
    const std::vector<double> room = room_around(distinct);
    Indexes order = up_to(room.size());
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t member) { return room[member]; });
    const double first = ahead;
    for (const std::size_t member : order) {
      const bool is_end = room[member] == kInfinity;
      const bool leads = is_end && first == 0 && holders[member]->size() == 1;
      for (const std::size_t index : *holders[member])
        places[index] = leads ? kEndOfFront : is_end ? first : ahead;
      ahead += static_cast<double>(holders[member]->size());
    }
  }
  return places;
}

}  // namespace

// Zhang and others' efficient non-dominated sort (2015). In sorted order a point can be dominated only by
// earlier ones, and by a front only if also by every front before it.
std::vector<std::size_t> front_numbers(const Points& points) {
  Indexes order = up_to(points.size());
  std::ranges::sort(
      order, {}, [&](std::size_t index) -> const auto& { return points[index]; });
  std::vector<Indexes> fronts;
  Indexes numbers(points.size());
  for (const std::size_t index : order) {
    const auto dominates = [&](std::size_t other) {
      return covers(points[other], points[index]) && points[other] != points[index];
    };
    const auto beats_it = [&](const Indexes& front) {
      return points[index].size() <= 2 ? dominates(front.back())
                                       : std::any_of(front.rbegin(), front.rend(), dominates);
    };
    numbers[index] =
        static_cast<std::size_t>(std::ranges::partition_point(fronts, beats_it) - fronts.begin());
    if (numbers[index] == fronts.size()) fronts.emplace_back();
    fronts[numbers[index]].push_back(index);
  }
  return numbers;
}

std::vector<double> places_within_limits(const std::vector<Merit>& merits) {
  std::vector<double> places(merits.size());
  double ahead = 0;
  for (const bool within : {true, false}) {
    Points points;
    Indexes members;
    for (std::size_t index = 0; index < merits.size(); ++index) {
      if ((merits[index].violation == 0) != within) continue;
      members.push_back(index);
      points.push_back(merits[index].losses);
      if (!within) points.back().push_back(merits[index].violation);
    }
    const std::vector<double> own = places_of(points);
    for (std::size_t member = 0; member < members.size(); ++member)
      places[members[member]] = ahead == 0 ? own[member] : ahead + std::max(own[member], 0.0);
    ahead = static_cast<double>(std::ranges::count_if(own, [](double place) { return place < kInfinity; }));
  }
  return places;
}

std::vector<double> places_in_training(const std::vector<Merit>& merits) {
  std::vector<double> places = places_within_limits(merits);
  if (std::ranges::all_of(merits, [](const Merit& merit) { return merit.violation == 0; })) return places;
  Points points;
  points.reserve(merits.size());
  for (const Merit& merit : merits) points.push_back(merit.losses);
  std::ranges::transform(places, places_of(points), places.begin(), std::ranges::min);
  return places;
}

}  // namespace ratchet::search

#include "space/partial.hpp"

#include <algorithm>

namespace ratchet::search {
namespace {

/// For each parameter, the coordinates that are left to it; none if it is free, even to be absent.
using Allowed = std::vector<std::optional<std::vector<double>>>;

/// Narrows the ancestors of a parameter to the values that let it be present. False if none are left.
bool require(const Layout& layout, std::size_t index, Allowed& allowed) {
  for (const Layout::Gate& gate : layout.gates(index)) {
    auto& left = allowed[gate.parent];
    if (left) {
      std::erase_if(*left, [&](double coordinate) { return !gate.opens_at(coordinate); });
      if (left->empty()) return false;
    } else {
      left = gate.coordinates;
      if (!require(layout, gate.parent, allowed)) return false;
    }
  }
  return true;
}

std::optional<std::size_t> narrow(const Layout& layout, const Point& partial, Allowed& allowed) {
  for (const std::size_t index : layout.order()) {
    if (absent(partial[index])) continue;
    allowed[index] = std::vector{partial[index]};
    if (!require(layout, index, allowed)) return index;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> unmet_condition(const Layout& layout, const Point& partial) {
  Allowed allowed(layout.size());
  return narrow(layout, partial, allowed);
}

bool extends(const Point& point, const Point& partial) {
  return std::ranges::equal(point, partial,
                            [](double has, double given) { return absent(given) || has == given; });
}

Point complete(const Layout& layout, const Point& partial, Random& random) {
  constexpr int kMostDraws = 200'000;
  Allowed allowed(layout.size());
  narrow(layout, partial, allowed);
  Point point;
  for (int draws = 0; draws < kMostDraws && (draws == 0 || !layout.allows(point)); ++draws) {
    point = partial;
    for (std::size_t index = 0; index < layout.size(); ++index) {
      if (const auto& left = allowed[index]) point[index] = (*left)[random.below(left->size())];
    }
    layout.settle(point, random);
  }
  return point;
}

}  // namespace ratchet::search

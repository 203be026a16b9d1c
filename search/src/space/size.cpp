#include <map>
#include <set>

#include <ratchet/space.hpp>

#include "space/layout.hpp"

namespace ratchet {
namespace {

/// Counting is exponential at worst. Conditions this tangled count as too many configs.
constexpr std::size_t kMostCases = 10'000;

/// For each parameter still to come, whether a condition of its has already failed.
using Blocked = std::vector<bool>;

/// The coordinates of `parent` that some condition names. All of its others have the same effect.
std::set<double> named_coordinates(const search::Layout& layout, std::size_t parent) {
  std::set<double> named;
  for (const std::size_t child : layout.order()) {
    for (const auto& gate : layout.gates(child)) {
      if (gate.parent == parent) named.insert(gate.coordinates.begin(), gate.coordinates.end());
    }
  }
  return named;
}

Blocked after(const search::Layout& layout, Blocked blocked, std::size_t parent, double coordinate) {
  blocked[parent] = false;
  for (const std::size_t child : layout.order()) {
    for (const auto& gate : layout.gates(child)) {
      if (gate.parent == parent && !gate.opens_at(coordinate)) blocked[child] = true;
    }
  }
  return blocked;
}

}  // namespace

std::optional<std::int64_t> Space::size() const {
  // Parameters that belong together are usually declared together, which keeps the cases few.
  const auto layout = search::Layout::as_declared(*this);
  if (layout.continuous()) return std::nullopt;
  // The number of partial configs, grouped by what they leave open.
  std::map<Blocked, std::int64_t> cases{{Blocked(layout.size()), 1}};
  for (const std::size_t index : layout.order()) {
    if (layout.axis(index).levels() >= 0x1p63) return std::nullopt;
    const auto levels = static_cast<std::int64_t>(layout.axis(index).levels());
    const std::set<double> named = named_coordinates(layout, index);
    std::map<Blocked, std::int64_t> next;
    bool overflow = false;
    for (const auto& before : cases) {
      const auto add = [&](double coordinate, std::int64_t ways) {
        if (ways == 0) return;
        std::int64_t& total = next[after(layout, before.first, index, coordinate)];
        overflow = overflow || __builtin_mul_overflow(ways, before.second, &ways) ||
                   __builtin_add_overflow(total, ways, &total);
      };
      if (before.first[index]) {
        add(search::kAbsent, 1);
      } else {
        for (const double coordinate : named) add(coordinate, 1);
        add(search::kAbsent, levels - std::ssize(named));
      }
    }
    if (overflow || next.size() > kMostCases) return std::nullopt;
    cases = std::move(next);
  }
  return cases.begin()->second;
}

}  // namespace ratchet

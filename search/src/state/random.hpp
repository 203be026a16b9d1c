#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace ratchet::search {

/// SplitMix64's finaliser: every bit of the input reaches every bit of the output.
constexpr std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

/// What numbers are drawn for, so that users of one seed do not see the same numbers.
enum class Stream : std::uint64_t { random = 1, sobol, first, model, bracket, population, outside, guide };

/// The standard distributions differ between libraries, and a seed must mean the same everywhere.
///
/// A generator is made for one decision, from the seed and a number such as the trial's. So none outlives a
/// call, and a snapshot needs only the seed.
class Random {
 public:
  Random(std::uint64_t seed, Stream stream, std::int64_t index)
      : state_(mix(mix(seed + kIncrement * static_cast<std::uint64_t>(stream)) +
                   static_cast<std::uint64_t>(index))) {}

  std::uint64_t bits() { return mix(state_ += kIncrement); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }

  std::size_t below(std::size_t count) { return bits() % count; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15U;
  std::uint64_t state_;
};

}  // namespace ratchet::search

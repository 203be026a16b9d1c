#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "core/tokens.hpp"

namespace ratchet::simulation {

/// Random choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : tokens_(core::Tokens(seed).next()) {}

  std::uint64_t bits() { return tokens_.next(); }
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }

  /// Bounds are inclusive.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  /// Every order of magnitude is as likely as another.
  double spread(double low, double high) { return low * std::pow(high / low, uniform()); }

  template <class T>
  T among(std::initializer_list<T> values) {
    return values.begin()[bits() % values.size()];
  }

 private:
  core::Tokens tokens_;
};

}  // namespace ratchet::simulation

#pragma once

#include <cstdint>

namespace ratchet::core {

/// SplitMix64: a stream of numbers that look random and do not repeat.
class Tokens {
 public:
  explicit Tokens(std::uint64_t seed) : state_(seed) {}

  /// Never 0.
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    return bits == 0 ? 1 : bits;
  }

 private:
  std::uint64_t state_;
};

}  // namespace ratchet::core

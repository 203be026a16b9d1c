#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace ratchet::search {

/// Sobol points under Owen scrambling, which keeps them evenly spread and makes each seed's different.
class SobolSequence {
 public:
  SobolSequence(std::size_t dimensions, std::uint64_t seed);
  ~SobolSequence();

  /// Depends on the seed and the index only.
  std::vector<double> at(std::int64_t index);

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
  std::size_t dimensions_;
  std::uint64_t seed_;
};

}  // namespace ratchet::search

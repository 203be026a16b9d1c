#include "space/sobol_sequence.hpp"

#include <algorithm>

#include <boost/random/sobol.hpp>

#include "state/random.hpp"

namespace ratchet::search {
namespace {

constexpr unsigned kBits = 32;

/// Flips each bit by a hash of the bits above it. The hash of them all fills the places below.
double scramble(std::uint32_t digits, std::uint64_t key) {
  const std::uint64_t marked = (std::uint64_t{1} << kBits) | digits;
  std::uint64_t flips = 0;
  for (unsigned bit = 0; bit < kBits; ++bit) flips |= (mix(key + (marked >> (bit + 1))) & 1U) << bit;
  return static_cast<double>(((digits ^ flips) << 21U) | (mix(key + marked) >> 43U)) * 0x1p-53;
}

}  // namespace

struct SobolSequence::Engine : boost::random::sobol_engine<std::uint32_t, kBits> {
  using sobol_engine::sobol_engine;
};

SobolSequence::SobolSequence(std::size_t dimensions, std::uint64_t seed)
    : engine_(std::make_unique<Engine>(std::max<std::size_t>(dimensions, 1))),
      dimensions_(dimensions),
      seed_(seed) {}

SobolSequence::~SobolSequence() = default;

std::vector<double> SobolSequence::at(std::int64_t index) {
  // Boost leaves out the first point, which is all zeros; without it no power of two would be balanced.
  const auto place = static_cast<std::uint32_t>(index);
  if (place > 0) engine_->seed(place - 1);
  Random keys(seed_, Stream::sobol, index >> kBits);
  std::vector<double> units(dimensions_);
  for (double& unit : units) unit = scramble(place > 0 ? (*engine_)() : 0, keys.bits());
  return units;
}

}  // namespace ratchet::search

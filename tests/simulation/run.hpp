#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ratchet::simulation {

struct Verdict {
  std::optional<std::string> broken;  ///< the promise, and how
  std::int64_t events = 0;
  std::int64_t faults = 0;
};

/// Runs the seed's scenario under its faults, lets everything heal, and demands that the experiment finishes.
Verdict run(std::uint64_t seed, bool traced);

/// The second half of some seeds: another experiment, on machines that an autoscaler rents. Throws a broken
/// promise.
void run_fleet(std::uint64_t seed, bool traced, Verdict& verdict);

/// A part of every seed: heads take turns on one mirror, and overlap. Throws a broken promise.
void run_mirror(std::uint64_t seed, bool traced, Verdict& verdict);

}  // namespace ratchet::simulation

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/ids.hpp"
#include "messages/resources.hpp"

namespace ratchet::scaling {

inline constexpr Seconds kHour = 3600;

/// One kind of worker that a cluster can start.
struct WorkerType {
  std::string name;  ///< empty if the cluster file has no `worker_types`
  Resources resources;
  bool spot = false;
  double price = 0;  ///< for an hour
  std::vector<std::string> zones{""};
  std::int64_t min_workers = 0;
  std::int64_t max_workers = 10'000;
  bool seen = false;  ///< a worker has shown it; until then, a resource that is not listed is unknown

  /// How many nodes of such trials one worker holds. Where that is not known yet, it is taken to be 1.
  std::int64_t holds(const Demand& demand) const;
};

/// All that a cluster can start.
struct Catalogue {
  std::vector<WorkerType> types;
  std::int64_t min_workers = 0;
  std::int64_t max_workers = 1;

  /// Null if there is none of this name.
  const WorkerType* find(const std::string& name) const;
  /// The types that can hold such a trial: the cheapest first, and of equals spot before steady.
  std::vector<const WorkerType*> fitting(const Demand& demand) const;
  /// How many such trials can run at once, at most.
  std::int64_t capacity(const Demand& demand) const;
  /// Why such a trial could never run here. Empty if it might.
  std::string misfit(const Demand& demand) const;
};

}  // namespace ratchet::scaling

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ratchet {

/// Resources are counted in thousandths, so that shares add up exactly.
using Milli = std::int64_t;
inline constexpr Milli kWhole = 1000;

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kGpu = "gpu";
inline constexpr std::string_view kMemory = "memory";  ///< in MiB

/// A list of named amounts. It describes what a worker has, what a trial needs, or what a slot was granted.
///
/// A worker has each resource either as one pool, such as 8 CPUs, or as a list of devices, such as the GPUs
/// "0" and "1". A need names no device. It is met from devices by a share of one, or by several whole ones.
/// A grant names the devices that were chosen, and as a need it fits only those.
struct Resources {
  struct Amount {
    std::string name;
    Milli size = 0;
    std::string device;  ///< empty for a pool; a GPU is named as in CUDA_VISIBLE_DEVICES

    friend auto operator<=>(const Amount&, const Amount&) = default;
  };

  std::vector<Amount> amounts;

  static Resources of_trial(Milli cpus, Milli gpus = 0);
  static Resources of_machine(Milli cpus, const std::vector<std::string>& gpus = {});

  /// Adds a resource that consists of `count` devices, numbered from 0. With none, it is listed as empty.
  void add_devices(std::string_view name, std::int64_t count);

  void add_memory(std::uint64_t bytes);
  std::uint64_t memory_bytes() const;

  bool lists(std::string_view name) const;
  Milli total(std::string_view name) const;
  std::vector<std::string> devices(std::string_view name) const;
  Resources without(std::string_view name) const;

  /// How many trials with this need can run here at once. It is huge for a need of nothing.
  std::int64_t how_many(const Resources& need) const;
  bool fits(const Resources& need) const { return how_many(need) > 0; }
  /// The parts of `need` that would not fit even by themselves, each with the size that is missing.
  Resources shortfall(const Resources& need) const;

  /// Chooses the emptiest devices for a need, and takes nothing yet. If there are too few, it names all.
  Resources grant(const Resources& need) const;
  /// An amount may fall below 0, since a worker can come back with slots that an earlier head granted.
  void take(const Resources& grant);
  void give_back(const Resources& grant);
  /// For each resource, keeps whichever of the two lists has more of it.
  void widen(const Resources& other);

  friend auto operator<=>(const Resources&, const Resources&) = default;
};

/// What messages call one of a resource, such as "GPU".
std::string_view unit_of(std::string_view name);

/// How many devices a need of this size is spread over.
constexpr std::int64_t devices_for(Milli size) { return (size + kWhole - 1) / kWhole; }

/// What one trial asks of a cluster.
struct Demand {
  Resources each = Resources::of_trial(kWhole);  ///< on each of its nodes
  std::int64_t nodes = 1;
  bool spot = true;  ///< it may use spot workers

  friend auto operator<=>(const Demand&, const Demand&) = default;
};

}  // namespace ratchet

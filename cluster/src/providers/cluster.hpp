#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/ids.hpp"
#include "providers/engine_options.hpp"
#include "providers/host_options.hpp"
#include "scaling/autoscaler.hpp"

namespace ratchet::providers {

struct WorkerSize {
  std::optional<double> cpu;
  std::optional<double> gpu;
  std::optional<std::uint64_t> memory;  ///< in bytes
};

/// The settings in which the workers of one cluster may differ.
struct WorkerSettings {
  std::variant<LocalOptions, CommandOptions, SlurmOptions, KubernetesOptions, SshOptions, GcpOptions,
               AwsOptions>
      provider;
  WorkerSize worker;  ///< what is left out, the worker finds for itself
  bool spot = false;
  std::string image;
  HostSettings hosts;  ///< for ssh, gcp and aws

  template <class Options>
  bool uses() const {
    return std::holds_alternative<Options>(provider);
  }
  bool is_cloud() const { return uses<GcpOptions>() || uses<AwsOptions>(); }
};

/// A cluster file. Each field is the key of the same name. Its own `WorkerSettings` are those of the top
/// level, until `at` puts a type's in their place.
struct Cluster : WorkerSettings {
  struct Type {
    scaling::WorkerType terms;
    WorkerSettings settings;
  };

  std::string name;
  std::filesystem::path file;  ///< absolute; relative paths start at its folder
  std::vector<Type> types;     ///< a file without `worker_types` has one, with no name
  scaling::Source source;      ///< see `at`
  std::int64_t min_workers = 0;
  std::int64_t max_workers = 1;
  double upscaling_speed = 1;
  Seconds idle_timeout = 300;
  Seconds head_timeout = 600;
  Seconds spot_wait = 600;
  std::map<std::string, WorkerSize> presets;
  std::vector<std::string> setup;    ///< shell commands, before each worker
  std::string cloud;                 ///< whose metadata service its workers may ask for credentials
  std::string mirror;                ///< of its head, as for `--mirror`
  std::vector<std::string> remarks;  ///< about the file, to be said once

  /// The cluster as it is for a worker of one of its types, in one zone.
  Cluster at(const scaling::Source& where) const;
  /// That for each type in each of its zones.
  std::vector<Cluster> at_every_source() const;
  scaling::Autoscaler::Policy policy() const;
};

}  // namespace ratchet::providers

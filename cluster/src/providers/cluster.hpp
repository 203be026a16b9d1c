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

namespace ratchet::providers {

/// A cluster file. Each field is the key of the same name.
struct Cluster {
  struct Size {
    std::optional<double> cpu;
    std::optional<double> gpu;
  };

  std::string name;
  std::filesystem::path file;  ///< absolute; relative paths start at its folder
  std::variant<LocalOptions, CommandOptions, SlurmOptions, KubernetesOptions, SshOptions, GcpOptions,
               AwsOptions>
      provider;
  std::int64_t min_workers = 0;
  std::int64_t max_workers = 1;
  double upscaling_speed = 1;
  Seconds idle_timeout = 300;
  Seconds head_timeout = 600;
  Size worker;  ///< what is left out, the worker finds for itself
  bool spot = false;
  std::map<std::string, Size> presets;
  std::vector<std::string> setup;  ///< shell commands, before each worker
  std::string image;
  HostSettings hosts;                ///< for ssh, gcp and aws
  std::vector<std::string> remarks;  ///< about the file, to be said once
};

}  // namespace ratchet::providers

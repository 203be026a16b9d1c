#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"

// The keys of a cluster file's `provider`. Empty text leaves the choice to the engine.
namespace ratchet::providers {

struct LocalOptions {};

/// Shell commands.
struct CommandOptions {
  std::string start;
  std::string list;
  std::string stop;
};

struct SlurmOptions {
  std::string partition;
  std::string account;
  std::string time;  ///< as sbatch reads it
  std::string memory;
  std::string gpus;                ///< N or TYPE:N; by default what a worker offers
  Seconds grace_period = 120;      ///< from the notice to the time limit
  std::vector<std::string> flags;  ///< for sbatch
  std::string executable;          ///< by default this one

  /// The value of `--clusters` among the flags; empty if they have none.
  std::string clusters() const;
};

struct KubernetesOptions {
  struct Toleration {
    std::map<std::string, std::string> terms;  ///< key, operator, value and effect
    std::optional<std::int64_t> seconds;
  };

  std::string kubeconfig;
  std::string context;
  std::string name_space;
  std::string service_account;
  std::vector<std::string> image_pull_secrets;
  std::string memory;
  std::string gpu_resource = "nvidia.com/gpu";
  std::map<std::string, std::string> node_selector;
  std::vector<Toleration> tolerations;
  std::string volumes = "[]";  ///< JSON, as is the next
  std::string volume_mounts = "[]";
  Seconds grace_period = 30;
  std::string executable = "ratchet";  ///< in the image
};

}  // namespace ratchet::providers

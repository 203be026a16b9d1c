#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"

namespace ratchet::providers {

/// What the providers that start workers on hosts have in common.
struct HostSettings {
  struct Mount {
    std::string remote;  ///< absolute, or from the home folder
    std::filesystem::path local;
  };

  /// What is left out comes from the user's ssh config.
  struct Auth {
    std::string user;
    std::optional<std::int64_t> port;
    std::string private_key;
    std::string config;
    std::string proxy_command;
  };

  Auth auth;
  std::optional<bool> tunnel;  ///< by default, unless the head listens
  Seconds start_timeout = 1800;

  std::vector<Mount> file_mounts;
  std::vector<Mount> cluster_synced_files;  ///< from the head's machine, wherever that is
  std::vector<std::string> rsync_exclude;
  std::vector<std::string> rsync_filter;

  std::vector<std::string> initialization_commands;
  std::vector<std::string> setup_commands;
  std::vector<std::string> head_setup_commands;
  std::vector<std::string> worker_setup_commands;

  bool use_podman = false;
  std::vector<std::string> run_options;  ///< for the container; shell text

  // Only for clouds.
  std::string head_node;  ///< JSON; empty if the head stays on the user's machine
  std::string worker_nodes;
  bool use_internal_ips = false;
  std::string notice_url;
};

struct SshOptions {
  std::vector<std::string> hosts;
};

struct GcpOptions {
  std::string project;
  std::string zone;
};

struct AwsOptions {
  std::string region;
  std::vector<std::string> zones;  ///< or the ids of subnets; a VM goes into the first
};

}  // namespace ratchet::providers

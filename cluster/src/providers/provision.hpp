#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "providers/cluster.hpp"
#include "providers/host.hpp"

// Making a host fit to run Ratchet.
namespace ratchet::providers {

/// What a host says of itself.
struct HostFacts {
  std::filesystem::path home;
  std::string name;
  std::string architecture;
};
HostFacts facts_of(const Host& host);

/// Ratchet's own folder for a cluster, from any host's home folder.
inline std::filesystem::path cluster_folder(const Cluster& cluster) { return ".ratchet/" + cluster.name; }

/// Empty if every local file that the hosts are to get is there.
std::string missing_mount(const Cluster& cluster);

/// Runs `initialization_commands`, and copies Ratchet and the mounts. Returns Ratchet's installation there.
std::filesystem::path provision(const Host& host, const HostFacts& facts, const Cluster& cluster,
                                const std::vector<HostSettings::Mount>& mounts);

/// Whether the host's commands and its worker run through `exec_as_typed`, as under Ray. That is so on a
/// cloud, and on an ssh host that has such commands.
bool runs_as_typed(const Cluster& cluster);

/// Runs each command in a shell of its own. The first that fails is named, and ends the script.
std::string in_turn(const Cluster& cluster, const std::vector<std::string>& commands,
                    bool in_container = false);

/// A shell command that writes `text` to the file `word`, which is shell text.
std::string write_command(const std::string& text, const std::string& word);

/// What `provision` and the set-up would do, a line for each step.
std::string describe_provision(const Cluster& cluster, const std::vector<std::string>& own_setup);

}  // namespace ratchet::providers

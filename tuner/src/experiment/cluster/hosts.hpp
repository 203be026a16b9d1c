#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "experiment/document/field.hpp"
#include "providers/cluster.hpp"

// The parts of a cluster file for `local`, `ssh`, `gcp` and `aws`.
namespace ratchet::experiment {

/// Their keys at the top level.
std::vector<std::string_view> host_keys();

/// Reads those keys. The cluster's provider must be chosen.
void read_hosts(const document::Field& root, providers::Cluster& cluster);

/// Reads the keys of `provider` over those that `settings` has.
void read_host_provider(const document::Field& provider, providers::WorkerSettings& settings,
                        providers::Cluster& cluster);

}  // namespace ratchet::experiment

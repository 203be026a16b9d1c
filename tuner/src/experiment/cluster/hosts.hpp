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

/// `cluster` has the keys that every provider shares already.
void read_hosts(const document::Field& root, const std::string& type, providers::Cluster& cluster);

}  // namespace ratchet::experiment

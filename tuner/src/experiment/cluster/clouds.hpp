#pragma once

#include "experiment/document/field.hpp"
#include "providers/cluster.hpp"

// The parts of a cluster file for `gcp` and `aws`.
namespace ratchet::experiment {

/// Reads the keys of `provider` over those that `settings` has.
void read_cloud_provider(const document::Field& provider, providers::WorkerSettings& settings,
                         providers::Cluster& cluster);

/// Checks a VM's body as far as Ratchet adds to it, and returns it as JSON.
std::string read_body(const document::Field& body, const providers::WorkerSettings& settings);
bool asks_for_spot(const document::Field& body);

/// Where a type's VMs may be: in `zones` if that is given, or else where its body or its provider says.
std::vector<std::string> zones_of_vms(const document::Field& zones, const document::Field& body,
                                      const providers::WorkerSettings& settings);

}  // namespace ratchet::experiment

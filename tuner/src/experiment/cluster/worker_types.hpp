#pragma once

#include "experiment/document/field.hpp"
#include "providers/cluster.hpp"

namespace ratchet::experiment {

/// Reads `worker_types`, Ray's `available_node_types`, or else `worker`; and the head's VM. The rest of the
/// top level has been read. `provider` is its mapping, or an empty field.
void read_worker_types(const document::Field& root, const document::Field& provider,
                       providers::Cluster& cluster);

}  // namespace ratchet::experiment

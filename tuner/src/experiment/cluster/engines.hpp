#pragma once

#include "experiment/document/field.hpp"
#include "providers/cluster.hpp"

namespace ratchet::experiment {

/// Reads a `provider`, of the top level or of a worker type, over the options that `settings` has.
void read_provider(const document::Field& provider, providers::WorkerSettings& settings,
                   providers::Cluster& cluster);

/// Reports at `provider` each key that a worker needs, and that neither that nor its type has given.
void require_provider_keys(const document::Field& provider, const providers::WorkerSettings& settings);

}  // namespace ratchet::experiment

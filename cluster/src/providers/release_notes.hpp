#pragma once

#include <optional>

#include "providers/cluster.hpp"

// `down` does not know which heads had its machines, so it leaves a note for the next head that asks.
namespace ratchet::providers {

/// All machines of this cluster have just been released.
void note_release(const Cluster& cluster);
/// The first Unix time after `since` at which that was so, as far as this user's home folder knows.
std::optional<double> release_time(const Cluster& cluster, double since);

}  // namespace ratchet::providers

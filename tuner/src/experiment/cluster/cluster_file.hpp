#pragma once

#include <filesystem>

#include "providers/cluster.hpp"

namespace ratchet::experiment {

/// Reads Ratchet's format or that of Ray's launcher. Throws InputError, with every mistake.
providers::Cluster load_cluster(const std::filesystem::path& path);

/// Whether this is a file that names a provider. It may still have mistakes.
bool is_cluster_file(const std::filesystem::path& path);

}  // namespace ratchet::experiment

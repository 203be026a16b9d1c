#pragma once

#include <memory>
#include <string>

#include "providers/provider.hpp"

// The providers whose engine places workers itself.
namespace ratchet::providers {

std::unique_ptr<Provider> make_command(Context context);
std::unique_ptr<Provider> make_slurm(Context context);
std::unique_ptr<Provider> make_kubernetes(Context context);

/// The cluster's `setup` as lines of a shell script, which exits at the first command that fails.
std::string setup_script(const Cluster& cluster);

}  // namespace ratchet::providers

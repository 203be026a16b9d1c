#pragma once

#include <memory>

#include "providers/provider.hpp"

// The providers that start a worker as a process on some host.
namespace ratchet::providers {

std::unique_ptr<Provider> make_local(Context context);
std::unique_ptr<Provider> make_ssh(Context context);
/// For `gcp` and `aws`.
std::unique_ptr<Provider> make_vm_provider(Context context);

/// For a head that `up` has put on a VM: files come from where `up` left them, workers are reached inside the
/// cloud's network, and nothing refers to the user's own machine.
void move_to_head_node(Cluster& cluster);

}  // namespace ratchet::providers

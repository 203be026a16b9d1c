#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ratchet::os {

/// Reads a list as CUDA reads CUDA_VISIBLE_DEVICES.
std::vector<std::string> parse_gpu_list(const std::string& list);

/// The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them.
std::vector<std::string> visible_gpus();

/// Whether this machine has a GPU's driver that this process can open.
bool has_gpu_driver();

/// A container engine numbers the host's GPUs, which a cgroup may hide in part, but a UUID is the same
/// everywhere. What nvidia-smi does not list stays as it is.
std::vector<std::string> uuids_of(std::vector<std::string> gpus);

/// False if none of these processes has a GPU's driver open. One that cannot be examined may have.
bool may_use_gpu(const std::vector<pid_t>& processes);

}  // namespace ratchet::os

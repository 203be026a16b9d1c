#pragma once

#include <string>
#include <vector>

#include "job/launch.hpp"
#include "job/storage.hpp"

namespace ratchet::job {

/// The command of Podman or Docker that runs `ratchet` of the bundle, with `arguments`, as process 1 of the
/// job's image. Throws std::runtime_error if there is no engine.
std::vector<std::string> container_command(const Launch& launch, const Storage& storage,
                                           const std::filesystem::path& bundle,
                                           const std::vector<std::string>& arguments);

}  // namespace ratchet::job

#pragma once

#include <nlohmann/json.hpp>

#include "job/spec.hpp"

namespace ratchet::job {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, command, workdir, wait)

}  // namespace ratchet::job

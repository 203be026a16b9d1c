#pragma once

#include "core/opening.hpp"

namespace ratchet::core {

struct Edit {
  RequestRecord request;  ///< as it is stored
  Writes writes;
};

/// Applies a request to an experiment that no head runs, by the same transitions as a head would make. It
/// leaves every checkpoint to the next head. Throws InputError for a wrong request.
Edit edit(Opening opening, const RequestRecord& request, double unix_time);

}  // namespace ratchet::core

#pragma once

#include <string>

#include "store/reader.hpp"

namespace ratchet::report {

/// The state of an experiment. For an entry of a lasting head it is the queue's word, which may also be
/// "waiting" or "cancelled".
std::string state_of(const store::Folder& folder, store::Reader& reader);

}  // namespace ratchet::report

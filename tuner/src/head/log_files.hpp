#pragma once

#include <string_view>

#include "store/folder.hpp"

namespace ratchet::head {

/// Adds to a trial's log. A full log takes the place of the older one, so a trial's output takes 32 MiB at
/// most.
void append_to_log(const store::Folder& folder, TrialId trial, std::string_view bytes);

}  // namespace ratchet::head

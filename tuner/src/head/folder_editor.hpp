#pragma once

#include <optional>
#include <vector>

#include "core/records.hpp"
#include "store/folder.hpp"

namespace ratchet::head {

/// Carries out a request in a folder that has no head, by the same core as a head would. Returns its trials,
/// or none if a head has taken the folder first. Throws InputError for a wrong request, which changes
/// nothing.
std::optional<std::vector<TrialId>> edit_folder(const store::Folder& folder,
                                                const core::RequestRecord& request);

}  // namespace ratchet::head

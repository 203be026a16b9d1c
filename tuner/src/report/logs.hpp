#pragma once

#include <iosfwd>

#include "store/reader.hpp"

namespace ratchet::report {

/// Copies a trial's log to `out`, byte for byte. With `follow` it goes on, across rotations, until the trial
/// has ended or no head is live; it calls `reopen` once a second at most to find out. Throws InputError if
/// there is no such trial.
void logs(const store::Folder& folder, const store::Reopen& reopen, TrialId trial, bool follow,
          std::ostream& out);

}  // namespace ratchet::report

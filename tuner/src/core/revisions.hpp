#pragma once

#include <string>

#include "core/records.hpp"

namespace ratchet::core {

/// Ends the digest of a file that may come and go while the code stays the same: one that only a parameter's
/// value names, or a compiled one, which trials may build.
inline constexpr char kOptional = '?';

bool is_change(const Revision& before, const Revision& now);

/// Adds the optional files that only `more` has, so that a later change to one is seen. Returns whether there
/// were any.
bool add_optional_parts(Revision& revision, const Revision& more);

/// Names the parts in which two revisions differ, as in "`command`, model.py".
std::string changes_between(const Revision& before, const Revision& now);

}  // namespace ratchet::core

#pragma once

#include <string>

#include "core/records.hpp"

namespace ratchet::core {

/// A file that only one of them has is no change by itself: had the code come to use it, the code would
/// differ too. It is rather something that trials make, such as a program that `make` builds.
bool is_change(const Revision& before, const Revision& now);

/// Names the parts in which two revisions differ, as in "`command`, model.py".
std::string changes_between(const Revision& before, const Revision& now);

}  // namespace ratchet::core

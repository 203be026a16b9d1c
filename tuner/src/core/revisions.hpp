#pragma once

#include <string>

#include "core/records.hpp"

namespace ratchet::core {

/// Names the parts in which two revisions differ, as in "`command`, model.py".
std::string changes_between(const Revision& before, const Revision& now);

}  // namespace ratchet::core

#pragma once

#include <map>
#include <set>
#include <string>

#include "providers/provider.hpp"

namespace ratchet::providers {

/// Several at a time. Returns the reason for each that it could not stop.
std::map<std::string, std::string> stop_all(Provider& provider, const std::set<std::string>& names);

}  // namespace ratchet::providers

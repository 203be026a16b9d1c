#pragma once

#include <string>
#include <vector>

#include <ratchet/space.hpp>

namespace ratchet::search {

/// A number as the user would have typed it.
std::string shown(double number);

/// Throws std::invalid_argument with a line for each problem, if there is any. `root` starts each path.
void refuse(const std::string& root, const std::vector<Problem>& problems);

}  // namespace ratchet::search

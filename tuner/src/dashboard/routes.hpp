#pragma once

#include <filesystem>
#include <vector>

#include "dashboard/http.hpp"

namespace ratchet::dashboard {

/// What the dashboard of these folders says to a request that it has admitted. An error becomes an answer
/// too.
Response answer(const std::vector<std::filesystem::path>& dirs, const Request& request);

}  // namespace ratchet::dashboard

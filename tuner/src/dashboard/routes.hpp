#pragma once

#include <filesystem>

#include "dashboard/http.hpp"

namespace ratchet::dashboard {

/// What the dashboard of `dir` says to a request that it has admitted. An error becomes an answer too.
Response answer(const std::filesystem::path& dir, const Request& request);

}  // namespace ratchet::dashboard

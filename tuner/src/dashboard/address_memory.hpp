#pragma once

#include <filesystem>
#include <optional>
#include <vector>

// The port that the dashboard of some folders had last. It is kept among the user's own state, since a folder
// may be read-only, shared or mirrored. The token is not kept: an open tab would give it to whoever takes the
// port while no dashboard runs.
namespace ratchet::dashboard {

std::optional<int> recall_port(const std::vector<std::filesystem::path>& dirs);
/// Does nothing if the user has no place for it.
void remember_port(const std::vector<std::filesystem::path>& dirs, int port);

}  // namespace ratchet::dashboard

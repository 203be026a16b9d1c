#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// The address that the dashboard of some folders had last, so that an open tab works again after a restart.
// It is kept among the user's own state, since a folder may be read-only, shared or mirrored.
namespace ratchet::dashboard {

struct Address {
  int port = 0;
  std::string token;
};

std::optional<Address> recall_address(const std::vector<std::filesystem::path>& dirs);
/// Does nothing if the user has no place for it.
void remember_address(const std::vector<std::filesystem::path>& dirs, const Address& address);

}  // namespace ratchet::dashboard

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What the dashboard of some folders keeps from one start to the next. That is among the user's own state,
// since a folder may be read-only, shared or mirrored.
namespace ratchet::dashboard {

struct LastingAddress {
  int port = 0;
  std::string token_start;
};

std::optional<LastingAddress> recall_address(const std::vector<std::filesystem::path>& dirs);
/// Does nothing if the user has no place for it.
void remember_address(const std::vector<std::filesystem::path>& dirs, const LastingAddress& address);

}  // namespace ratchet::dashboard

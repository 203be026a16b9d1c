#include "dashboard/address_memory.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include "dashboard/page.hpp"
#include "os/file.hpp"
#include "transfer/hasher.hpp"

namespace ratchet::dashboard {
namespace {

namespace fs = std::filesystem;

/// Empty if the user has no home.
fs::path file_for(const std::vector<fs::path>& dirs) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  fs::path state = variable("XDG_STATE_HOME");
  if (!state.is_absolute()) state = variable("HOME") / ".local/state";
  if (!state.is_absolute()) return {};
  std::string names;
  for (const fs::path& dir : dirs) names += (dir / "").native() + '\0';
  const Hash hash = transfer::hash_of(names);
  return state / "ratchet/dashboards" / fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

}  // namespace

std::optional<LastingAddress> recall_address(const std::vector<fs::path>& dirs) {
  LastingAddress address;
  std::ifstream(file_for(dirs)) >> address.port >> address.token_start;
  return address.token_start.size() == new_secret().size() ? std::optional(address) : std::nullopt;
}

void remember_address(const std::vector<fs::path>& dirs, const LastingAddress& address) {
  const fs::path file = file_for(dirs);
  try {
    fs::create_directories(file.parent_path());
    os::File(file, O_WRONLY | O_CREAT | O_TRUNC, 0600)
        .write(fmt::format("{} {}\n", address.port, address.token_start));
  } catch (const std::system_error&) {
    return;  // the next dashboard gets a new address
  }
}

}  // namespace ratchet::dashboard

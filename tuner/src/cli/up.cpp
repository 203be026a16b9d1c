#include "cli/commands.hpp"

namespace ratchet::cli {

int execute(const UpCommand& /*command*/) { return 1; }
int execute(const DownCommand& /*command*/) { return 1; }

}  // namespace ratchet::cli

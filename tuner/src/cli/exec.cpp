#include "cli/commands.hpp"

namespace ratchet::cli {

int execute(const ExecCommand& /*command*/) { return 1; }
int execute(const ServeJobCommand& /*command*/) { return 1; }

}  // namespace ratchet::cli

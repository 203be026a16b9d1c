#include "cli/commands.hpp"

namespace ratchet::cli {

int execute(const DashboardCommand& /*command*/) { return 1; }

}  // namespace ratchet::cli

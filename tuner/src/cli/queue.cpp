#include "cli/commands.hpp"

namespace ratchet::cli {

int execute(const HeadCommand& /*command*/) { return 1; }
int execute(const SubmitCommand& /*command*/) { return 1; }
int execute(const QueueCommand& /*command*/) { return 1; }
int execute(const CancelCommand& /*command*/) { return 1; }

}  // namespace ratchet::cli

#pragma once

#include <string>
#include <string_view>

namespace ratchet::script {

/// Whether a shell command may have a pipeline.
bool has_pipe(std::string_view command);

/// The same command for `bash -o pipefail`, but death by SIGPIPE fails no pipeline that ends in a simple
/// command, such as `yes | head -1`.
std::string forgiving_sigpipe(std::string_view command);

}  // namespace ratchet::script

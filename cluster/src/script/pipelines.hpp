#pragma once

#include <string>
#include <string_view>

namespace ratchet::script {

/// Whether a shell command may have a pipeline.
bool has_pipe(std::string_view command);

/// The same command for `bash -o pipefail`, but death by SIGPIPE fails no pipeline that ends in a simple
/// command, such as `yes | head -1`.
std::string forgiving_sigpipe(std::string_view command);

/// Under `-e`, a shell goes on after `train && export` though `train` has failed. In this version of the
/// command it does not. A list that begins with a test, as `[ -d out ] && echo again` does, stays as it is.
std::string failing_in_lists(std::string_view command);

/// Makes `grep` and its like pass each line on at once. It is to stand before a command.
std::string unbuffering_filters();

}  // namespace ratchet::script

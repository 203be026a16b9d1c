#pragma once

#include <filesystem>
#include <optional>

#include "cli/commands.hpp"

// A cluster file stands for the head that `up` started from it, and that head may be on another machine.
namespace ratchet::cli {

/// HEAD for a cluster file, and HEAD/NAME for CLUSTER.yaml/NAME. Any other path stays as it is.
std::filesystem::path head_folder_of(const std::filesystem::path& path);

// For a command that has an overload of `forward` here: if its head is on another machine, that carries it out
// there and returns its exit status; otherwise it returns none.

}  // namespace ratchet::cli

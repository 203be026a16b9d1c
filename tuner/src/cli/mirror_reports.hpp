#pragma once

#include <filesystem>
#include <optional>

#include "cli/commands.hpp"

// If a command's DIR is a mirror, these carry it out on the mirror's newest state and return its exit status;
// otherwise they return none.
namespace ratchet::cli {

std::optional<int> read_mirror(const StatusCommand& command);
std::optional<int> read_mirror(const BestCommand& command);
std::optional<int> read_mirror(const ResultsCommand& command);

/// Throws InputError if it is a mirror.
void require_no_mirror(const std::filesystem::path& dir);

std::optional<int> read_mirror(const auto& command) {
  require_no_mirror(command.dir);
  return std::nullopt;
}

}  // namespace ratchet::cli

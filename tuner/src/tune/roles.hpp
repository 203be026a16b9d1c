#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "os/process.hpp"

// One program is head, worker and runner. Its arguments are the user's, so its role is in its environment.
namespace ratchet::roles {

/// Where this process began. Its copies begin there too, so that its arguments mean the same to them.
const std::filesystem::path& start_folder();

/// Turns the command of a `ratchet worker` into one that starts this program with `argv`. Its runners are to
/// serve the program's call of `tune` with this number, from 0.
void make_worker_command(os::Spawn& command, const std::vector<std::string>& argv, std::size_t call);

/// Returns only if this process was not started by such a command.
void work_if_worker();

bool is_runner();

/// In a runner: whether this is the call that it was started for. It is asked until it says yes.
bool claim_call(std::size_t call);

}  // namespace ratchet::roles

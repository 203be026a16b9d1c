#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.hpp"

namespace ratchet::providers {
struct RemoteHead;
}  // namespace ratchet::providers

// A cluster file stands for the head that `up` started from it, and that head may be on another machine.
namespace ratchet::cli {

/// HEAD for a cluster file, and HEAD/NAME for CLUSTER.yaml/NAME. Any other path stays as it is.
std::filesystem::path head_folder_of(const std::filesystem::path& path);

/// From now on, commands about this folder go to that head; or, with none, read the folder itself.
void set_remote_head(const std::filesystem::path& folder, const providers::RemoteHead* head);
/// The id of the VM to which they go; empty if there is none.
std::string remote_vm_of(const std::filesystem::path& folder);

// If the command's head is on another machine, these carry it out there and return its exit status; otherwise
// they return none.
std::optional<int> forward(const SubmitCommand& command);
std::optional<int> forward(const StatusCommand& command);
std::optional<int> forward(const BackupCommand& command);
std::optional<int> forward(const PruneCommand& command);
std::optional<int> forward(const WorkersCommand& command);
std::optional<int> forward(const DrainCommand& command);
std::optional<int> forward(const BestCommand& command);
std::optional<int> forward(const LogsCommand& command);
std::optional<int> forward(const ResultsCommand& command);
std::optional<int> forward(const KillCommand& command);
std::optional<int> forward(const QueueCommand& command);
std::optional<int> forward(const CancelCommand& command);
std::optional<int> forward(const SetCommand& command);
std::optional<int> forward(const TrialCommand& command);
std::optional<int> forward(const CompareCommand& command);
std::optional<int> forward(const ExecCommand& command);
std::optional<int> forward(const DashboardCommand& command);

}  // namespace ratchet::cli

#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ratchet::providers {
struct RemoteHead;
}  // namespace ratchet::providers

// A head on a VM runs copies of the projects that are submitted to it. `here` is its folder on this machine.
namespace ratchet::cli {

/// Copies these parts of a project's folder to the VM, and notes that in `here`. Returns its folder there.
std::filesystem::path send_project(const providers::RemoteHead& head, const std::filesystem::path& here,
                                   const std::string& name, const std::filesystem::path& folder,
                                   const std::vector<std::string>& parts);

/// A mirror holds no code, so a new VM needs the noted projects again before its head restores the queue.
void send_projects_again(const providers::RemoteHead& head, const std::filesystem::path& here);

}  // namespace ratchet::cli

#include "os/gpus.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "os/command.hpp"

namespace ratchet::os {
namespace {

namespace fs = std::filesystem;

/// NVIDIA's, AMD's, and that of the Windows Subsystem for Linux.
constexpr std::array kDriverFiles{"/dev/nvidiactl", "/dev/kfd", "/dev/dxg"};

bool can_open(const std::string& path) { return ::access(path.c_str(), R_OK | W_OK) == 0; }

/// Lines such as "GPU 0: Tesla T4 (UUID: GPU-…)". NVIDIA's device files appear at their first use, which this
/// is.
std::string listing() {
  constexpr Seconds kPatience = 60;
  if (!find_program("nvidia-smi")) return {};
  try {
    return run({.argv = {"nvidia-smi", "-L"}, .limit = kPatience}).out;
  } catch (const std::runtime_error&) {  // It cannot be started, or hangs.
    return {};
  }
}

}  // namespace

std::vector<std::string> parse_gpu_list(const std::string& list) {
  std::vector<std::string> gpus;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    if (entry.empty() || entry.front() == '-' || entry == "NoDevFiles") break;
    if (std::ranges::count(gpus, entry) == 0) gpus.push_back(entry);
  }
  return gpus;
}

std::vector<std::string> visible_gpus() {
  if (const char* list = std::getenv("CUDA_VISIBLE_DEVICES")) return parse_gpu_list(list);
  if (!can_open(kDriverFiles.front())) listing();
  // CUDA numbers the devices that it can open from 0, whatever their files are called.
  constexpr int kMostDevices = 64;
  std::vector<std::string> gpus;
  for (int minor = 0; minor < kMostDevices; ++minor) {
    if (can_open("/dev/nvidia" + std::to_string(minor))) gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

bool has_gpu_driver() {
  return std::ranges::any_of(kDriverFiles, can_open) || fs::exists("/proc/driver/nvidia");
}

std::vector<std::string> uuids_of(std::vector<std::string> gpus) {
  constexpr std::string_view kMark = "(UUID: ";
  std::istringstream lines(gpus.empty() ? "" : listing());
  int index = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::size_t mark = line.find(kMark);
    if (!line.starts_with("GPU ") || mark == std::string::npos) continue;
    const std::size_t begin = mark + kMark.size();
    std::ranges::replace(gpus, std::to_string(index++), line.substr(begin, line.find(')', begin) - begin));
  }
  return gpus;
}

bool may_use_gpu(const std::vector<pid_t>& processes) {
  for (const pid_t process : processes) {
    std::error_code error;
    fs::directory_iterator open("/proc/" + std::to_string(process) + "/fd", error);
    if (error == std::errc::permission_denied) return true;
    for (; !error && open != fs::directory_iterator(); open.increment(error)) {
      std::error_code closed;
      if (std::ranges::count(kDriverFiles, fs::read_symlink(open->path(), closed).native()) > 0) return true;
    }
  }
  return processes.empty();
}

}  // namespace ratchet::os

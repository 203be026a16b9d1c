#include "cli/remote.hpp"

namespace ratchet::cli {

std::filesystem::path head_folder_of(const std::filesystem::path& path) { return path; }

}  // namespace ratchet::cli

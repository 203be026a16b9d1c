#pragma once

#include <filesystem>
#include <string>

namespace ratchet::script {

enum class Compressed { may_have_it, lacks_it };

/// Whether a file of any size holds these bytes. A compressed one is not unpacked.
bool file_has(const std::filesystem::path& file, const std::string& text, Compressed compressed);

}  // namespace ratchet::script

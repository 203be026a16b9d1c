#include "script/file_search.hpp"

#include <algorithm>
#include <array>
#include <fstream>

namespace ratchet::script {
namespace {

/// As gzip, xz, Zstandard, bzip2, LZ4 and zlib begin, and a zip file whose first member is deflated.
bool is_compressed(std::string_view start) {
  constexpr std::array kMarks{"\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh",     "\x04\x22\x4d\x18",
                              "\x78\x01", "\x78\x5e",    "\x78\x9c",         "\x78\xda"};
  return std::ranges::any_of(kMarks, [&](const char* mark) { return start.starts_with(mark); }) ||
         (start.starts_with("PK\3\4") && start.size() > 8 && start[8] != 0);
}

}  // namespace

bool file_has(const std::filesystem::path& file, const std::string& text, Compressed compressed) {
  constexpr std::size_t kBlock = 1 << 20;
  std::ifstream contents(file, std::ios::binary);
  for (std::string window; contents;) {
    window.erase(0, window.size() - std::min(window.size(), text.size()));
    const std::size_t kept = window.size();
    window.resize(kept + kBlock);
    window.resize(kept + static_cast<std::size_t>(contents.read(&window[kept], kBlock).gcount()));
    if (window.find(text) != std::string::npos) return true;
    if (kept == 0 && is_compressed(window)) return compressed == Compressed::may_have_it;
  }
  return false;
}

}  // namespace ratchet::script

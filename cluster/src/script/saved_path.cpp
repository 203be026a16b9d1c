#include "script/saved_path.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>

#include <fmt/format.h>

#include "os/private_mount.hpp"
#include "os/scratch.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

/// As gzip, xz, Zstandard, bzip2, LZ4 and zlib begin, and a zip file whose first member is deflated.
bool is_compressed(std::string_view start) {
  constexpr std::array kMarks{"\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh",     "\x04\x22\x4d\x18",
                              "\x78\x01", "\x78\x5e",    "\x78\x9c",         "\x78\xda"};
  return std::ranges::any_of(kMarks, [&](const char* mark) { return start.starts_with(mark); }) ||
         (start.starts_with("PK\3\4") && start.size() > 8 && start[8] != 0);
}

bool file_may_have(const fs::path& file, const std::string& text) {
  constexpr std::size_t kBlock = 1 << 20;
  std::ifstream contents(file, std::ios::binary);
  for (std::string window; contents;) {
    window.erase(0, window.size() - std::min(window.size(), text.size()));
    const std::size_t kept = window.size();
    window.resize(kept + kBlock);
    window.resize(kept + static_cast<std::size_t>(contents.read(&window[kept], kBlock).gcount()));
    if (window.find(text) != std::string::npos || (kept == 0 && is_compressed(window))) return true;
  }
  return false;
}

bool folder_may_have(const fs::path& folder, const std::string& text) {
  return std::any_of(fs::recursive_directory_iterator(folder), {}, [&](const fs::directory_entry& entry) {
    return fs::is_regular_file(entry.symlink_status()) && file_may_have(entry.path(), text);
  });
}

}  // namespace

void discard(const fs::path& folder, const fs::path& bin) {
  if (std::rename(folder.c_str(), bin.c_str()) != 0) os::remove_quietly(folder);
}

os::Descriptor move_in(const fs::path& folder, const fs::path& place, const fs::path& bin, IfTaken if_taken) {
  os::Descriptor tenancy(
      ::open((place.parent_path() / "tenancy").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!tenancy || ::flock(tenancy.get(), LOCK_EX | (if_taken == IfTaken::wait ? 0 : LOCK_NB)) != 0) return {};
  discard(place, bin);
  const bool has_moved =
      std::rename(folder.c_str(), place.c_str()) == 0 || ::symlink(folder.c_str(), place.c_str()) == 0;
  return has_moved ? std::move(tenancy) : os::Descriptor();
}

os::Descriptor take_alias(Setup& setup, const CodeTraits& code, const fs::path& work_dir) {
  const fs::path alias = setup.state_alias;
  const bool is_only_linked = alias == setup.state;
  if (alias.empty() || (!is_only_linked && !folder_may_have(setup.state, alias.parent_path().filename())))
    return {};
  const fs::path folder = std::exchange(setup.state, alias);
  if (code.suits_private_mount &&
      os::mount_privately(fs::canonical(folder).parent_path(), alias.parent_path()))
    return {};
  if (is_only_linked) return {};
  const fs::path bin = work_dir / "left-at-alias";
  if (os::Descriptor tenancy = move_in(folder, alias, bin, IfTaken::give_up)) return tenancy;
  fmt::print("[ratchet: the checkpoint may name {}, so this trial waits until no other uses that path]\n",
             setup.state);
  std::fflush(stdout);
  os::Descriptor tenancy = move_in(folder, alias, bin, IfTaken::wait);
  if (!tenancy) os::throw_errno("cannot restore the checkpoint at " + setup.state);
  return tenancy;
}

}  // namespace ratchet::script

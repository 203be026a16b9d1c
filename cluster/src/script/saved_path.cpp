#include "script/saved_path.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "os/private_mount.hpp"
#include "os/scratch.hpp"
#include "script/file_names.hpp"
#include "script/file_search.hpp"
#include "script/state_folder.hpp"

namespace ratchet::script {
namespace {

namespace fs = std::filesystem;

bool folder_may_have(const fs::path& folder, const std::string& text) {
  return std::any_of(fs::recursive_directory_iterator(folder), {}, [&](const fs::directory_entry& entry) {
    return fs::is_regular_file(entry.symlink_status()) &&
           file_has(entry.path(), text, Compressed::may_have_it);
  });
}

bool mount_at(const fs::path& folder, const fs::path& place) {
  return os::mount_privately(fs::canonical(folder).parent_path(), place.parent_path());
}

os::Descriptor wait_for_place(const fs::path& folder, const fs::path& place, const fs::path& bin) {
  if (os::Descriptor tenancy = move_in(folder, place, bin, IfTaken::give_up)) return tenancy;
  fmt::print("[ratchet: the checkpoint may name {}, so this trial waits until no other uses that path]\n",
             place.native());
  std::fflush(stdout);
  os::Descriptor tenancy = move_in(folder, place, bin, IfTaken::wait);
  if (!tenancy) os::throw_errno("cannot restore the checkpoint at " + place.native());
  return tenancy;
}

void replace_link(const fs::path& link) {
  const fs::path folder = fs::canonical(link);
  fs::remove(link);
  copy_state(folder, link);
  os::remove_quietly(folder);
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

TakenPath take_path(Setup& setup, const CodeTraits& code, const fs::path& work_dir) {
  const fs::path alias = setup.state_alias;
  const bool may_mount = code.minds_paths && code.suits_private_mount;
  TakenPath taken;
  if (!alias.empty() && alias != setup.state &&
      folder_may_have(setup.state, alias.parent_path().filename())) {
    const fs::path folder = std::exchange(setup.state, alias);
    if (may_mount && code.keeps_its_work && mount_at(folder, alias)) return {.is_shared = true};
    taken.tenancy = wait_for_place(folder, alias, work_dir / "left-at-alias");
  }
  // Other processes still follow the link, so they see the same folder as the script.
  if (code.minds_paths && fs::is_symlink(setup.state) && !(may_mount && mount_at(setup.state, setup.state)))
    replace_link(setup.state);
  return taken;
}

void check_link_was_kept(const fs::path& restored) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(restored)) {
    const std::string name = entry.path().lexically_relative(restored);
    if (!fs::is_regular_file(entry.symlink_status()) || is_record_name(name) ||
        !file_has(entry.path(), fmt::format("/{}/", kBehindLink), Compressed::lacks_it))
      continue;
    throw std::runtime_error(
        "its checkpoint's " + name +
        " names a path in a worker's scratch folder, which is gone. The script has resolved the link that it "
        "was given; start the workers with a --scratch on the same disk as /tmp");
  }
}

}  // namespace ratchet::script

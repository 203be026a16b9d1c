#include "os/private_mount.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include <fmt/format.h>

namespace ratchet::os {
namespace {

bool tell_kernel(const std::string& file, const std::string& text) {
  return static_cast<bool>(std::ofstream("/proc/self/" + file) << text << std::flush);
}

bool become_same_user_with_mounts() {
  const std::string user = fmt::format("{0} {0} 1", ::geteuid());
  const std::string group = fmt::format("{0} {0} 1", ::getegid());
  return ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && tell_kernel("uid_map", user) &&
         tell_kernel("setgroups", "deny") && tell_kernel("gid_map", group);
}

}  // namespace

bool mount_privately(const std::filesystem::path& folder, const std::filesystem::path& place) {
  const auto mount = [&] {
    // As a slave, it still gets the machine's later mounts, such as those of an automounter.
    return (::unshare(CLONE_NEWNS) == 0 || become_same_user_with_mounts()) &&
           ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
           ::mount(folder.c_str(), place.c_str(), nullptr, MS_REC | MS_BIND, nullptr) == 0;
  };
  // A child tries first. AppArmor may grant a namespace and refuse all else, and there is no way back out.
  const pid_t child = ::fork();
  if (child == 0) std::_Exit(mount() ? EXIT_SUCCESS : EXIT_FAILURE);
  int status = 0;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0 && mount();
}

}  // namespace ratchet::os

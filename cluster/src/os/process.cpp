#include "os/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <string_view>
#include <system_error>

#include "os/file.hpp"

namespace ratchet::os {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct SpawnSettings {
  SpawnSettings() {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
};

}  // namespace

Environment this_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

pid_t spawn(const Spawn& spawn) {
  SpawnSettings settings;
  const int count = static_cast<int>(spawn.descriptors.size());
  std::vector<Descriptor> out_of_the_way;  // so that filling one place cannot overwrite the source of another
  for (int target = 0; target < count; ++target) {
    const int source = spawn.descriptors[static_cast<std::size_t>(target)];
    if (source < 0) {
      posix_spawn_file_actions_addopen(&settings.actions, target, "/dev/null", O_RDWR, 0);
      continue;
    }
    const Descriptor& copy = out_of_the_way.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, count));
    if (!copy) throw_errno("cannot start " + spawn.executable.string());
    posix_spawn_file_actions_adddup2(&settings.actions, copy.get(), target);
  }
  posix_spawn_file_actions_addclosefrom_np(&settings.actions, count);
  if (!spawn.folder.empty()) posix_spawn_file_actions_addchdir_np(&settings.actions, spawn.folder.c_str());

  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings.attributes, &signals);
  sigemptyset(&signals);
  for (const int signal : spawn.blocked_signals) sigaddset(&signals, signal);
  posix_spawnattr_setsigmask(&settings.attributes, &signals);
  posix_spawnattr_setpgroup(&settings.attributes, spawn.group.value_or(0));
  posix_spawnattr_setflags(&settings.attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              (spawn.group ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID)));

  std::vector<std::string> argv = spawn.argv;
  std::vector<std::string> environment;
  for (const auto& [name, value] : spawn.environment) environment.push_back(name + "=" + value);
  pid_t child = 0;
  const int error = posix_spawn(&child, spawn.executable.c_str(), &settings.actions, &settings.attributes,
                                pointers_to(argv).data(), pointers_to(environment).data());
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + spawn.executable.string());
  return child;
}

std::string describe_exit(int status) {
  if (!WIFSIGNALED(status)) return "exited with status " + std::to_string(WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return "was killed by signal " + std::to_string(signal);
  return std::string("was killed by SIG") + name + " (" + sigdescr_np(signal) + ")";
}

Reaper::Reaper(Loop& loop) : signals_(loop.on_signals({SIGCHLD}, [this](int /*signal*/) { reap(); })) {}

void Reaper::watch(pid_t child, std::function<void(int)> on_exit) { children_[child] = std::move(on_exit); }

void Reaper::forget(pid_t child) {
  children_.erase(child);
  if (::waitpid(child, nullptr, WNOHANG) == 0) children_[child] = {};
}

void Reaper::reap() {
  std::vector<pid_t> watched;
  for (const auto& [child, on_exit] : children_) watched.push_back(child);
  for (const pid_t child : watched) {
    int status = 0;
    if (!children_.contains(child) || ::waitpid(child, &status, WNOHANG) == 0) continue;
    const std::function<void(int)> on_exit = std::move(children_.extract(child).mapped());
    if (on_exit) on_exit(status);
  }
}

}  // namespace ratchet::os

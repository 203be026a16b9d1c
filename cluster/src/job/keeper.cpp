#include "job/keeper.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <list>
#include <utility>

#include "os/local_socket.hpp"
#include "os/machine.hpp"
#include "os/runner_process.hpp"

namespace ratchet::job {
namespace {

namespace fs = std::filesystem;
using Role = KeeperChild::Role;

constexpr std::size_t kStandardDescriptors = 3;

class Keeper {
 public:
  explicit Keeper(const fs::path& proxy)
      : signals_(os::catch_signals({SIGCHLD, SIGINT, SIGTERM, SIGHUP})), proxy_(os::connect_to(proxy)) {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::optional<os::LocalMessage> setup = os::receive_message(proxy_);
    if (!setup) end();
    listener_ = std::move(setup->descriptors.at(0));
    const std::vector<std::string>& words = setup->words;
    environment_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
    for (std::size_t at = 1; at + 1 < words.size(); at += 2) environment_[words[at]] = words[at + 1];
    const fs::path installation = words.at(0);
    append("PATH", installation / "bin");
    append("PYTHONPATH", installation / "share/ratchet/python");
  }

  [[noreturn]] void serve() {
    while (true) {
      std::vector<pollfd> sources{
          {proxy_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
      const std::size_t own = sources.size();
      for (const Child& child : children_) sources.push_back({child.client.get(), POLLIN, 0});
      ::poll(sources.data(), sources.size(), -1);
      if (sources[0].revents != 0) end();
      auto source = sources.begin() + static_cast<std::ptrdiff_t>(own);
      for (Child& child : children_) {
        if ((source++)->revents != 0) hear(child);
      }
      if (sources[1].revents != 0) take_signals();
      if (sources[2].revents != 0) start(os::accept_from(listener_));
    }
  }

 private:
  /// Stays for as long as anything in its group does.
  struct Child {
    pid_t pid = 0;
    bool is_runner = false;
    os::Descriptor client;  ///< until it has ended
    os::Descriptor lifeline;
  };

  void append(const std::string& name, const std::string& folder) {
    std::string& list = environment_[name];
    list.append(list.empty() ? "" : ":").append(folder);
  }

  void start(os::Descriptor client) {
    const std::optional<os::LocalMessage> request = os::receive_message(client);
    if (!request) return;
    try {
      const auto role = static_cast<Role>(request->words.at(0).at(0));
      os::Ends lifeline = os::make_pipe();
      const pid_t pid = os::spawn(command_for(role, *request, lifeline.first));
      os::kill_on_close(lifeline.first, pid);
      children_.push_back({pid, role != Role::exec, std::move(client), std::move(lifeline.second)});
    } catch (const std::exception& error) {
      os::send_message(client, {"", error.what()});
    }
  }

  os::Spawn command_for(Role role, const os::LocalMessage& request, const os::Descriptor& lifeline) const {
    os::Spawn command{.executable = os::this_release(), .environment = environment_};
    // The job may not have made its last workdir yet.
    for (command.folder = request.words.at(1); !fs::is_directory(command.folder);)
      command.folder = command.folder.parent_path();
    command.environment["PWD"] = command.folder;
    if (role != Role::script) {
      command.executable = "/bin/sh";
      command.argv = {"sh", "-c", R"(exec "$@")", "sh"};
    }
    command.argv.insert(command.argv.end(), request.words.begin() + 2, request.words.end());
    for (const os::Descriptor& descriptor : request.descriptors)
      command.descriptors.push_back(descriptor.get());
    command.descriptors.push_back(lifeline.get());
    if (role != Role::exec) command.environment["RATCHET_RUNNER_FD"] = std::to_string(kStandardDescriptors);
    return command;
  }

  static void hear(Child& child) {
    if (const std::optional<os::LocalMessage> order = os::receive_message(child.client)) {
      ::kill(child.pid, std::stoi(order->words.at(0)));
    } else {
      ::kill(-child.pid, SIGKILL);
      child.client = {};
    }
  }

  void take_signals() {
    while (const int signal = os::next_signal(signals_)) {
      for (const Child& child : children_) {
        if ((signal == SIGINT || signal == SIGTERM) && child.is_runner && child.client)
          ::kill(child.pid, signal);
      }
    }
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      for (Child& child : children_) {
        if (child.pid != pid) continue;
        if (child.is_runner) ::kill(-pid, SIGKILL);
        os::send_message(std::exchange(child.client, {}), {std::to_string(status)});
      }
    }
    children_.remove_if([](const Child& child) { return !child.client && ::kill(-child.pid, 0) != 0; });
  }

  [[noreturn]] void end() const {
    for (const Child& child : children_) ::kill(-child.pid, SIGKILL);
    // A shell on a terminal gives each of its jobs a group. Orphans come to this process, until none is left.
    const std::string list = "/proc/self/task/" + std::to_string(::getpid()) + "/children";
    for (bool any = true; any;) {
      any = false;
      std::ifstream children(list);
      for (pid_t pid = 0; children >> pid;) any = ::kill(pid, SIGKILL) == 0 || any;
      if (any) ::wait(nullptr);
    }
    std::_Exit(EXIT_SUCCESS);
  }

  os::Descriptor signals_;
  os::Descriptor proxy_;
  os::Descriptor listener_;
  os::Environment environment_ = os::this_environment();
  std::list<Child> children_;
};

}  // namespace

void serve_keeper(const fs::path& proxy) { Keeper(proxy).serve(); }

void set_up_keeper(const os::Descriptor& keeper, const KeeperSetup& setup, const os::Descriptor& listener) {
  std::vector<std::string> words = {setup.installation};
  for (const auto& [name, value] : setup.variables) words.insert(words.end(), {name, value});
  os::send_message(keeper, words, {listener.get()});
}

KeeperChild::KeeperChild(const fs::path& keeper, Role role, const fs::path& folder,
                         const std::vector<std::string>& argv, const std::vector<int>& descriptors)
    : socket_(os::connect_to(keeper)) {
  std::vector<std::string> words = {std::string(1, static_cast<char>(role)), folder};
  words.insert(words.end(), argv.begin(), argv.end());
  os::send_message(socket_, words, descriptors);  // `wait` tells of a failure
}

void KeeperChild::signal(int number) const { os::send_message(socket_, {std::to_string(number)}); }

std::optional<int> KeeperChild::wait() const {
  const std::optional<os::LocalMessage> answer = os::receive_message(socket_);
  if (!answer) return std::nullopt;
  if (answer->words.at(0).empty()) throw std::runtime_error(answer->words.at(1));
  return std::stoi(answer->words[0]);
}

}  // namespace ratchet::job

#include "providers/host.hpp"

#include <pwd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <utility>

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;

constexpr int kSshFailed = 255;
constexpr std::string_view kAnswer = "ratchet-answer ";

// A process id may have gone to another program, so `lives PID TEXT` also looks at the command line.
constexpr std::string_view kPrelude = R"sh(
answer() { printf '\nratchet-answer %s\n' "$*"; }
fail() { printf '%s\n' "$*" >&2; exit 1; }
lives() { [ -n "$1" ] && tr '\0' ' ' 2>/dev/null <"/proc/$1/cmdline" | grep -qF -- "$2"; }
last_words() { tail -n 6 "$1" 2>/dev/null | tr '\n\r' '  ' | tail -c 500; }
login_shell() { if command -v bash >/dev/null; then echo bash -l; else echo sh -l; fi; }
cd || exit
)sh";

std::vector<std::string> lines_after(std::string_view prefix, const std::string& text) {
  std::vector<std::string> found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(prefix)) found.push_back(line.substr(prefix.size()));
  }
  return found;
}

/// rsync splits its `-e` itself, and knows no backslash: a quote is doubled.
std::string rsync_word(const std::string& text) {
  std::string word(1, '\'');
  for (const char next : text) word.append(next == '\'' ? 2 : 1, next);
  return word + '\'';
}

}  // namespace

fs::path home_folder() {
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') return home;
  const passwd* user = ::getpwuid(::geteuid());
  if (user == nullptr) throw std::runtime_error("this user has no home folder; set HOME");
  return user->pw_dir;
}

// What an interactive shell without a terminal says as it starts is of no use.
std::string as_typed_function(bool in_container) {
  return std::string(
             "exec_as_typed() {\n  command -v bash >/dev/null || { eval \"$1\"; exit; }\n  exec bash ") +
         (in_container ? "--norc" : "-l") + R"sh( -i +m -c '[ ! -r ~/.bashrc ] || . ~/.bashrc
exec 2>&3 3>&-; cd "$0" && eval "$1"' "$PWD" "$1" 3>&2 2>/dev/null
}
)sh";
}

Host::Host(std::string address, const HostSettings::Auth& auth, std::vector<std::string> options)
    : address_(std::move(address)), options_(std::move(options)) {
  const auto add = [this](const char* flag, const std::string& value) {
    if (!value.empty()) options_.insert(options_.end(), {flag, value});
  };
  add("-F", auth.config);
  add("-i", auth.private_key);
  if (address_.find('@') == std::string::npos) add("-l", auth.user);
  if (auth.port) add("-p", std::to_string(*auth.port));
  if (!auth.proxy_command.empty()) add("-o", "ProxyCommand=" + auth.proxy_command);
  for (const char* option : {"BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=10", "LogLevel=ERROR",
                             "RemoteCommand=none", "RequestTTY=no"})
    add("-o", option);
}

Host Host::under(const os::Interruption* interruption) const {
  Host host = *this;
  host.interruption_ = interruption;
  return host;
}

std::vector<std::string> Host::ssh_words(const std::vector<std::string>& flags) const {
  std::vector<std::string> words = {"ssh"};
  words.insert(words.end(), options_.begin(), options_.end());
  const auto forwards = [](const std::string& flag) { return flag == "-R" || flag == "-L"; };
  if (std::none_of(flags.begin(), flags.end(), forwards)) words.emplace_back("-oClearAllForwardings=yes");
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

std::string Host::network_name() const {
  return lines_after("hostname ", os::output_of({.argv = ssh_words({"-G", "--", address_})})).at(0);
}

std::vector<std::string> Host::run(const std::string& script, Seconds limit) const {
  // In braces, the shell has read all of it before a command could take some for its own input.
  os::Command command{.argv = is_local() ? std::vector<std::string>{"sh"} : ssh_words({"--", address_, "sh"}),
                      .input = std::string(kPrelude) + "{\n" + script + "\n} </dev/null\n",
                      .limit = limit,
                      .interruption = interruption_};
  if (is_local()) command.environment["HOME"] = home_folder();
  const os::CommandResult outcome = os::run(command);
  if (outcome.status == 0) return lines_after(kAnswer, outcome.out);
  if (is_local()) throw std::runtime_error(outcome.complaint());
  if (WEXITSTATUS(outcome.status) == kSshFailed) throw Unreachable(address_ + ": " + outcome.complaint());
  throw std::runtime_error(address_ + ": " + outcome.complaint());
}

std::string Host::rsync_path(const std::string& path) const {
  const std::size_t name_at = address_.rfind('@') + 1;
  if (address_.find(':', name_at) == std::string::npos) return address_ + ':' + path;
  return address_.substr(0, name_at) + '[' + address_.substr(name_at) + "]:" + path;
}

void Host::rsync(std::vector<std::string> flags, const std::string& from, const std::string& to) const {
  std::string shell;
  for (const std::string& word : ssh_words()) shell.append(rsync_word(word)).append(1, ' ');
  flags.insert(flags.begin(), {"rsync", "-rlpt", "--protect-args", "-e", shell});
  flags.insert(flags.end(), {"--", from, to});
  const os::CommandResult outcome = os::run({.argv = std::move(flags), .interruption = interruption_});
  if (outcome.status != 0)
    throw std::runtime_error("cannot copy " + from + " to " + to + ": " + outcome.complaint());
}

void Host::send(const fs::path& local, const std::string& remote, std::vector<std::string> flags) const {
  const fs::path real = fs::canonical(local);
  rsync(std::move(flags), is_directory(real) ? real / "" : real, rsync_path(remote));
}

void Host::fetch(const std::string& remote, const fs::path& local, std::vector<std::string> flags) const {
  rsync(std::move(flags), rsync_path(remote), fs::absolute(local));
}

os::Spawn Host::ssh(const std::vector<std::string>& flags, const std::string& script,
                    std::vector<int> streams) const {
  const std::optional<fs::path> program = os::find_program("ssh");
  if (!program) throw std::runtime_error("`ssh` is not installed, or not in PATH");
  std::vector<std::string> argv = ssh_words(flags);
  argv.insert(argv.end(), {"--", address_, "exec sh -c " + os::shell_word(script)});
  return {*program, std::move(argv), os::this_environment(), {}, std::move(streams)};
}

void Host::pause(Seconds seconds) const {
  if (interruption_ != nullptr) return interruption_->sleep(seconds);
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

SocketForward::SocketForward(const Host& host, const std::string& remote_socket,
                             const std::string& local_socket, const std::string& prelude) {
  constexpr Seconds kPatience = 60;
  const os::Descriptor output(::memfd_create("ratchet", MFD_CLOEXEC));
  if (!output) os::throw_errno("cannot make a file in memory");
  const auto said = [&output] {
    std::string text(static_cast<std::size_t>(::lseek(output.get(), 0, SEEK_END)), '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(::pread(output.get(), text.data(), text.size(), 0), 0)));
    return text;
  };
  // Through a shared connection, the forwarding would outlive this process. Only ours has to work, and not
  // those of the user's config, so the host checks it.
  const std::string script =
      prelude + "[ -S " + os::shell_word(remote_socket) +
      " ] || { echo sshd made no socket; exit 1; }; echo ratchet-tunnel-is-open; exec cat";
  ssh_ = os::spawn(
      host.ssh({"-S", "none", "-o", "ExitOnForwardFailure=no", "-R", remote_socket + ':' + local_socket},
               script, {lifeline_.first.get(), output.get(), output.get()}));
  try {
    for (const Seconds give_up_at = os::now() + kPatience;
         said().find("ratchet-tunnel-is-open") == std::string::npos; host.pause(0.02)) {
      if (is_open() && os::now() < give_up_at) continue;
      throw std::runtime_error(host.address() + ": cannot open a tunnel (" +
                               os::CommandResult{SIGKILL, {}, said()}.complaint() +
                               "); if its sshd forbids forwarding, set `tunnel: false` under provider");
    }
  } catch (...) {
    close();
    throw;
  }
}

bool SocketForward::is_open() {
  if (ssh_ != 0 && ::waitpid(ssh_, nullptr, WNOHANG) != 0) ssh_ = 0;
  return ssh_ != 0;
}

void SocketForward::close() {
  if (!is_open()) return;
  ::kill(-ssh_, SIGKILL);  // its group has the proxy command
  ::waitpid(std::exchange(ssh_, 0), nullptr, 0);
}

}  // namespace ratchet::providers

#include "cli/remote.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ratchet/experiment.hpp>

#include "cli/remote_projects.hpp"
#include "experiment/cluster/cluster_file.hpp"
#include "experiment/settings.hpp"
#include "head/stored_credentials.hpp"
#include "json/writer.hpp"
#include "mirror/place.hpp"
#include "os/scratch.hpp"
#include "providers/head_node.hpp"
#include "providers/ownership.hpp"
#include "report/names.hpp"
#include "store/reader.hpp"

namespace ratchet::cli {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path record_in(const fs::path& head) { return head / ".cluster/head-node"; }

/// A folder that stands for one on the head's VM.
class Remote {
 public:
  static std::optional<Remote> find(const fs::path& path) {
    fs::path folder = fs::absolute(path).lexically_normal();
    if (!folder.has_filename()) folder = folder.parent_path();
    for (const fs::path& head : {folder, folder.parent_path()}) {
      std::ifstream record(record_in(head));
      fs::path file;
      Remote remote;
      if (!(record >> file >> std::quoted(remote.head.address) >> std::quoted(remote.head.vm_id) >>
            remote.head.home))
        continue;
      remote.head.cluster = experiment::load_cluster((head / file).lexically_normal());
      remote.here = head;
      remote.dir = head == folder ? remote.head.folder() : remote.head.folder() / folder.filename();
      return remote;
    }
    return std::nullopt;
  }

  /// Runs `ratchet WORDS` there, until this process ends at the latest.
  int run(const Words& words, bool json, int out = STDOUT_FILENO, const Words& ssh_flags = {}) const {
    const os::Ends lifeline = os::make_pipe();
    return attend(ssh_flags,
                  "exec 3<&0 </dev/null; (cat <&3; kill $$) >/dev/null 2>&1 & exec " + command(words) +
                      (json ? " --json" : "") + " 3<&-",
                  {lifeline.first.get(), out, STDERR_FILENO});
  }

  /// The same, with this process's input and terminal.
  int converse(const Words& words) const {
    const bool terminal = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0;
    return attend(terminal ? Words{"-t"} : Words{}, "exec " + command(words),
                  {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  }

  /// Runs it, and returns what it printed with `local` wherever it had `remote`.
  std::pair<int, std::string> relay(const Words& words, bool json, const std::string& remote,
                                    const std::string& local) const {
    const os::Scratch scratch(scratch_folder({}));
    const os::File file(scratch.path() / "out", O_RDWR | O_CREAT);
    const int status = run(words, json, file.descriptor());
    std::string text(file.size(), '\0');
    file.read_at(0, text.data(), text.size());
    const auto shown = [json](const std::string& path) {
      const std::string quoted = json::text_of(path);
      return json ? quoted.substr(1, quoted.size() - 2) : path;
    };
    return {status, report::replaced(std::move(text), shown(remote), shown(local))};
  }

  /// Runs it with a path as its last word, and brings what it wrote there back to `out`.
  int bring_back(Words words, bool json, const fs::path& out) const {
    const providers::Host host = head.host();
    const fs::path draft =
        host.run("answer \"$(mktemp -d " + os::shell_word((head.root() / "out-XXXXXX").string()) + ")\"")
            .at(0);
    const fs::path made = draft / "out";
    words.push_back(made);
    const auto [status, text] = relay(words, json, made, json ? fs::absolute(out) : out);
    if (status == 0) {
      const bool is_folder =
          !host.run("[ ! -d " + os::shell_word(made.string()) + " ] || answer yes").empty();
      if (is_folder) fs::create_directories(out);
      host.fetch(is_folder ? made / "" : made, out);
    }
    host.run("rm -rf " + os::shell_word(draft.string()));
    std::cout << text;
    return status;
  }

  providers::RemoteHead head;
  fs::path here;  ///< the head's folder on this machine
  fs::path dir;   ///< on the VM

 private:
  std::string command(Words words) const {
    words.insert(words.begin(), head.program());
    return os::shell_words(words);
  }

  int attend(const Words& ssh_flags, const std::string& script, std::vector<int> streams) const {
    constexpr int kSshFailed = 255;
    os::Spawn ssh = head.host().ssh(ssh_flags, script, std::move(streams));
    ssh.group = ::getpgrp();  // so that it has the terminal, and Ctrl-C
    int status = 0;
    ::waitpid(os::spawn(ssh), &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) != kSshFailed) return WEXITSTATUS(status);
    throw std::runtime_error(fmt::format("cannot reach the head of {} at {}; `ratchet up {}` finds it again",
                                         head.cluster.name, head.address, head.cluster.file.string()));
  }
};

/// The machine that has all of these folders, unless that is this one. Their paths there are added to
/// `words`.
std::optional<Remote> common_remote(const std::vector<fs::path>& dirs, Words& words) {
  std::optional<Remote> first = Remote::find(dirs.front());
  for (const fs::path& dir : dirs) {
    const std::optional<Remote> remote = Remote::find(dir);
    if ((remote ? remote->here : "") != (first ? first->here : ""))
      throw InputError("these experiments are on different machines; `ratchet down` brings a cluster's here");
    if (remote) words.push_back(remote->dir);
  }
  return first;
}

void require_new_folder(const fs::path& path) {
  if (fs::exists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throw InputError(path.string() + " exists already; give a new or empty folder");
}

int free_port() {
  const os::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), any, size) != 0 || ::getsockname(socket.get(), any, &size) != 0)
    os::throw_errno("cannot find a free port");
  return ntohs(address.sin_port);
}

/// Copies the experiment file and its `files`. Returns the file's path there.
fs::path ship(const Remote& remote, const SubmitCommand& command) {
  const Experiment experiment = Experiment::load(command.file, command.overrides, Experiment::Purpose::run);
  experiment::check_files(experiment, false);
  std::vector<std::string> unsent;
  for (const auto& [name, value] : experiment.secrets) {
    if (value.empty()) unsent.push_back(name);
  }
  if (!unsent.empty()) {
    std::cerr << fmt::format(
        "warning: none of your environment goes to the cluster, so these variables are not passed on: {}. "
        "Trials get "
        "their workers' values; export them in the cluster file's `setup`, or give each a `value`\n",
        fmt::join(unsent, ", "));
  }
  Words parts = experiment.files;
  parts.push_back(command.file.filename());
  const fs::path project = send_project(remote.head, remote.here, experiment.name, experiment.folder, parts);
  const providers::Host host = remote.head.host();
  // A source that is not here may be a folder on that machine.
  for (const std::string& source : experiment.learn_from) {
    const store::Folder folder(experiment.folder / source);
    const fs::path there = (project / source).lexically_normal();
    if (!fs::exists(folder.database()) || !there.native().starts_with((project / "").native())) continue;
    const os::Scratch scratch(scratch_folder({}));
    const store::Folder copy(scratch.path());
    store::Reader(folder).copy_to(copy.database());
    head::remove_stored_credentials(copy);
    host.run("umask 077; mkdir -p " + os::shell_word(there.string()));
    host.send(copy.database(), store::Folder(there).database(), {});
  }
  return project / command.file.filename();
}

}  // namespace

fs::path head_folder_of(const fs::path& path) {
  if (experiment::is_cluster_file(path)) return providers::head_folder_for(experiment::load_cluster(path));
  if (!experiment::is_cluster_file(path.parent_path())) return path;
  return head_folder_of(path.parent_path()) / path.filename();
}

void set_remote_head(const fs::path& folder, const providers::RemoteHead* head) {
  const fs::path record = record_in(folder);
  if (head == nullptr) return os::remove_quietly(record);
  std::ostringstream text;
  text << head->cluster.file.lexically_relative(folder) << ' ' << std::quoted(head->address) << ' '
       << std::quoted(head->vm_id) << ' ' << head->home << '\n';
  const fs::path draft = record.string() + ".new";
  os::File(draft, O_WRONLY | O_CREAT | O_TRUNC).write(text.str());
  fs::rename(draft, record);
}

std::string remote_vm_of(const fs::path& folder) {
  fs::path file;
  std::string address;
  std::string vm_id;
  std::ifstream(record_in(folder)) >> file >> std::quoted(address) >> std::quoted(vm_id);
  return vm_id;
}

std::optional<int> forward(const SubmitCommand& command) {
  const auto remote = Remote::find(command.head);
  if (!remote) return std::nullopt;
  Words words = {"submit", ship(*remote, command), "--head", remote->dir};
  for (const std::string& setting : command.overrides) words.push_back("--set=" + setting);
  if (command.fresh) words.emplace_back("--fresh");
  if (command.retry_failed) words.emplace_back("--retry-failed");
  if (command.wait) words.emplace_back("--wait");
  const auto [status, text] = remote->relay(words, command.json, remote->head.folder(), remote->here);
  std::cout << text;
  return status;
}

std::optional<int> forward(const StatusCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"status", remote->dir};
  if (!command.format.empty()) words.push_back("--format=" + command.format);
  return remote->run(words, command.json);
}

// A path is one of this machine, and a URL is reached from the head's.
std::optional<int> forward(const BackupCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  if (command.url.find("://") != std::string::npos)
    return remote->run({"backup", remote->dir, command.url}, command.json);
  const fs::path out = mirror::Address::parse(command.url).text;
  require_new_folder(out);
  return remote->bring_back({"backup", "--links", remote->dir}, command.json, out);
}

std::optional<int> forward(const PruneCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"prune", remote->dir};
  if (command.keep_trials) words.push_back("--keep-trials=" + std::to_string(*command.keep_trials));
  if (command.dry_run) words.emplace_back("--dry-run");
  return remote->run(words, command.json);
}

std::optional<int> forward(const WorkersCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  return remote->run({"workers", remote->dir}, command.json);
}

std::optional<int> forward(const DrainCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  return remote->run({"drain", remote->dir, command.worker}, command.json);
}

std::optional<int> forward(const BestCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"best", remote->dir};
  if (command.top) words.push_back("--top=" + std::to_string(*command.top));
  if (command.trial) words.push_back("--trial=" + std::to_string(*command.trial));
  if (!command.where.empty()) words.push_back("--where=" + command.where);
  if (command.out.empty()) return remote->run(words, command.json);
  require_new_folder(command.out);
  words.emplace_back("--out");
  return remote->bring_back(words, command.json, command.out);
}

std::optional<int> forward(const LogsCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"logs", remote->dir, std::to_string(command.trial)};
  if (command.follow) words.emplace_back("--follow");
  return remote->run(words, command.json);
}

std::optional<int> forward(const ResultsCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"results", remote->dir, "--per", command.per};
  const std::string extension = command.out.extension();
  if (!command.format.empty() || extension == ".csv" || extension == ".html")
    words.push_back("--format=" + (command.format.empty() ? extension.substr(1) : command.format));
  if (!command.out.empty()) {
    words.emplace_back("--out");
    return remote->bring_back(words, command.json, command.out);
  }
  if (command.format == "tensorboard")
    throw InputError("this experiment is on another machine, so --format tensorboard needs --out");
  return remote->run(words, command.json);
}

std::optional<int> forward(const KillCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"kill-random-node", remote->dir, "--wait", fmt::format("{:.3f}s", command.wait)};
  if (command.hard) words.emplace_back("--hard");
  if (command.seed) words.insert(words.end(), {"--seed", std::to_string(*command.seed)});
  return remote->run(words, command.json);
}

std::optional<int> forward(const QueueCommand& command) {
  const auto remote = Remote::find(command.head);
  if (!remote) return std::nullopt;
  return remote->run({"queue", remote->dir}, command.json);
}

std::optional<int> forward(const CancelCommand& command) {
  const auto remote = Remote::find(command.head);
  if (!remote) return std::nullopt;
  Words words = {"cancel", remote->dir};
  if (!command.name.empty()) words.push_back(command.name);
  return remote->run(words, command.json);
}

std::optional<int> forward(const SetCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"set", remote->dir};
  words.insert(words.end(), command.assignments.begin(), command.assignments.end());
  return remote->run(words, command.json);
}

std::optional<int> forward(const TrialCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"trial", command.action, remote->dir};
  words.insert(words.end(), command.words.begin(), command.words.end());
  if (command.to) words.push_back("--to=" + std::to_string(*command.to));
  if (command.times) words.push_back("--times=" + std::to_string(*command.times));
  if (command.undo) words.emplace_back("--undo");
  return remote->run(words, command.json);
}

std::optional<int> forward(const CompareCommand& command) {
  Words words = {"compare"};
  const auto remote = common_remote(command.dirs, words);
  if (!remote) return std::nullopt;
  return remote->run(words, command.json);
}

std::optional<int> forward(const ExecCommand& command) {
  const auto remote = Remote::find(command.dir);
  if (!remote) return std::nullopt;
  Words words = {"exec", remote->dir};
  if (command.trial) words.insert(words.end(), {"--trial", std::to_string(*command.trial)});
  if (!command.words.empty()) words.emplace_back("--");
  words.insert(words.end(), command.words.begin(), command.words.end());
  return remote->converse(words);
}

// The port is the same at both ends, so the address that the dashboard prints holds here too.
std::optional<int> forward(const DashboardCommand& command) {
  Words words = {"dashboard"};
  const auto remote = common_remote(command.dirs, words);
  if (!remote) return std::nullopt;
  const std::string port = std::to_string(command.port != 0 ? command.port : free_port());
  words.insert(words.end(), {"--port", port});
  return remote->run(words, command.json, STDOUT_FILENO,
                     {"-S", "none", "-o", "ExitOnForwardFailure=yes", "-L",
                      fmt::format("127.0.0.1:{0}:127.0.0.1:{0}", port)});
}

}  // namespace ratchet::cli

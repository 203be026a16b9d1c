#include "providers/head_node.hpp"

#include <fmt/format.h>

#include "providers/ownership.hpp"
#include "providers/provision.hpp"
#include "providers/vm_scripts.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using os::shell_word;

/// Defines `pid`, and the function `head_lives`. A head writes its process id into its lock file.
std::string find_head(const RemoteHead& head) {
  return fmt::format(
      "pid=$(cut -d' ' -f1 {} 2>/dev/null | head -n 1)\nhead_lives() {{ lives \"$pid\" --on-head-node; }}\n",
      shell_word((head.folder() / "head.lock").string()));
}

}  // namespace

void start_head(const Host& host, const std::vector<std::string>& command, const fs::path& head) {
  // On a VM, only a login has the cloud's programs in PATH.
  const std::string start = "exec " + os::shell_words(command);
  host.run(fmt::format(
      R"sh(d={}
mkdir -p "$d/.cluster" && rm -f "$d/join.json" || exit
[ ! -e "$d/.cluster/head.log" ] || mv "$d/.cluster/head.log" "$d/.cluster/head.1.log"
setsid sh -c {} >"$d/.cluster/head.log" 2>&1 &
until [ -e "$d/join.json" ]; do
  kill -0 $! 2>/dev/null || fail "the head did not start: $(last_words "$d/.cluster/head.log")"
  sleep 0.05
done)sh",
      shell_word(head.string()),
      shell_word(host.is_local() ? "cd " + shell_word(fs::current_path().string()) + "; " + start
                                 : as_typed_function() + "exec_as_typed " + shell_word(start))));
}

fs::path RemoteHead::root() const { return home / cluster_folder(cluster); }

std::string HeadNode::describe() const {
  return cloud_.describe({name(), VmRole::head, context_.cluster, kSomePublicKey}) +
         describe_provision(context_.cluster, context_.cluster.hosts.head_setup_commands) +
         "start: ratchet head\n";
}

// An earlier release put no id in the name, so only HEAD's record shows whose such a VM is.
bool HeadNode::is_own(const Vm& vm) const {
  return vm.name == name() || (vm.name == context_.cluster.name + "-head" && vm.id == known_vm_);
}

std::optional<Vm> HeadNode::find() {
  for (const Vm& vm : cloud_.list(VmRole::head)) {
    if (!vm.deleted && is_own(vm)) return vm;
  }
  return std::nullopt;
}

std::vector<std::string> HeadNode::others() {
  std::vector<std::string> names;
  for (const Vm& vm : cloud_.list(VmRole::head)) {
    if (!vm.deleted && !is_own(vm)) names.push_back(vm.name);
  }
  return names;
}

RemoteHead HeadNode::reach(const Vm& vm) const {
  RemoteHead head{context_.cluster, address_of(vm, context_.cluster), vm.id};
  head.home = facts_of(head.host()).home;
  return head;
}

RemoteHead HeadNode::set_up(const Vm& vm, const BeforeStart& before_start) const {
  RemoteHead head = reach(vm);
  const Host host = head.host().under(context_.interruption);
  const bool runs = !host.run(find_head(head) + "! head_lives || answer yes").empty();
  Cluster cluster = context_.cluster;
  if (runs) cluster.hosts.initialization_commands.clear();
  const fs::path installation = provision(host, facts_of(host), cluster, cluster.hosts.file_mounts);
  if (runs) return head;

  // With an image, `setup_commands` are meant for it, and the head runs no trial.
  const std::string setup =
      in_turn(cluster, cluster.image.empty() ? cluster.hosts.setup_commands : std::vector<std::string>()) +
      in_turn(cluster, cluster.hosts.head_setup_commands);
  const fs::path file = head.root() / "settings" / cluster.file.filename();  // its name may name the cluster
  host.run(fmt::format("mkdir -p {} && ln -sfn {} {} && $(login_shell) -c {} >&2",
                       shell_word(file.parent_path().string()), shell_word(installation.string()),
                       shell_word((head.root() / "ratchet").string()), shell_word("cd\n" + setup)));
  host.send(cluster.file, file);
  // The copy has another path, but its workers must have this cluster's id.
  cluster.file = file;
  const Claim claim = claim_of(cluster, cluster_id_);
  host.run("mkdir -p " + shell_word(claim.path.parent_path().string()) + " || exit\n" +
           write_command(claim.text, shell_word(claim.path.string())));
  std::vector<std::string> command{head.program(), "head", "--dir",         head.folder(),
                                   "--cluster",    file,   "--on-head-node"};
  if (!cluster.mirror.empty()) command.push_back("--mirror=" + cluster.mirror);
  if (cluster.mirror.find("://") != std::string::npos) host.run(install_script("rclone") + ":");
  before_start(head);
  start_head(host, command, head.folder());
  return head;
}

RemoteHead HeadNode::bring_up(const std::function<void(const std::string&)>& say,
                              const BeforeStart& before_start) {
  const std::string key = public_key_for(context_.cluster);
  if (const std::optional<Vm> vm = find())
    return set_up(await_login(cloud_, vm->name, VmRole::head, context_), before_start);
  try {
    cloud_.create({name(), VmRole::head, context_.cluster, key});
    return set_up(await_login(cloud_, name(), VmRole::head, context_), before_start);
  } catch (const CloudApi::Refused&) {
    throw;  // The name may be taken, by a VM that is not ours to delete.
  } catch (const std::exception& cause) {
    const std::string advice = "`ratchet down " + shell_word(context_.cluster.file.string()) + "` deletes it";
    say("Deleting the VM " + name() + ". If that is cut short, " + advice + '.');
    try {
      HeadNode({context_.cluster}, cluster_id_).release(name());  // which no interruption ends
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}; and the VM {} may still cost money ({}), so see that {}",
                                           cause.what(), name(), error.what(), advice));
    }
    throw;
  }
}

void HeadNode::evacuate(const Vm& vm, const fs::path& folder) const {
  if (vm.id.empty()) return;  // It is only being created.
  if (vm.state != Instance::State::running) throw std::runtime_error(vm.detail);
  const RemoteHead head = reach(vm);
  const std::string script =
      find_head(head) + fmt::format(R"sh(! head_lives || kill "$pid"
tries=0
while head_lives; do
  [ $((tries += 1)) -lt {0:.0f} ] || kill -s KILL "$pid"
  sleep 0.1
done
[ -d {1} ] || exit 0
rm -rf {2}
if {3} backup --links {1} {2} >/dev/null 2>&1; then answer {2}; else answer {1}; fi)sh",
                                    kLongestGoodbye * 10, shell_word(head.folder().string()),
                                    shell_word((head.root() / "last-copy").string()),
                                    shell_word(head.program().string()));
  // A folder that cannot be backed up, as on a full disk, is fetched as the head has left it.
  for (const fs::path source : head.host().run(script))
    head.host().fetch(source / "", folder, {"--delete", "--exclude=/.*", "--exclude=/*/staging"});
}

}  // namespace ratchet::providers

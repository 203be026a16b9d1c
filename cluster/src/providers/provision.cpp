#include "providers/provision.hpp"

#include <sys/utsname.h>

#include <fmt/format.h>

#include "os/bundle.hpp"
#include "os/machine.hpp"
#include "providers/hosts.hpp"
#include "providers/vm_scripts.hpp"

namespace ratchet::providers {
namespace {

namespace fs = std::filesystem;
using os::shell_word;

/// Marks a bundle as the newest on a host, and removes the old ones. Hosts may share a home folder, so their
/// processes cannot say which are in use. The script of each worker and the link of each head do. The two
/// newest of the rest stay too, since other heads may be about to start workers from them.
void use_bundle(const Host& host, const fs::path& bundle) {
  host.run(fmt::format(R"sh(cd .ratchet 2>/dev/null || exit 0
touch -c {0}
ls -dt bundle-* | grep -x 'bundle-[0-9]*' | grep -vx {0} | tail -n +3 | while read -r old; do
  [ -e "$old/libexec/ratchet" ] || continue
  {{ cat ./*/workers/*/*/worker; readlink ./*/ratchet | sed 's|$|/|'; }} 2>/dev/null | grep -qF "/$old/" && continue
  mv -T "$old" "$old.$$" && rm -rf "$old.$$"
done
find . -maxdepth 1 -type d -name 'bundle-[0-9]*.*' -ctime +0 -exec rm -rf {{}} +
:)sh",
                       shell_word(bundle.filename().string())));
}

fs::path local_bundle() {
  fs::path bundle = os::bundle(home_folder() / ".ratchet");
  use_bundle(Host(), bundle);
  return bundle;
}

void check_architecture(const Host& host, const HostFacts& facts) {
  utsname here{};
  ::uname(&here);
  if (facts.architecture == here.machine) return;
  throw std::runtime_error(fmt::format("{} is an {} machine, but this Ratchet is built for {}",
                                       host.address(), facts.architecture,
                                       static_cast<const char*>(here.machine)));
}

}  // namespace

HostFacts facts_of(const Host& host) {
  const std::vector<std::string> facts =
      host.run(R"sh(answer "$PWD"; answer "$(uname -n)"; answer "$(uname -m)")sh");
  if (facts.size() != 3) throw std::runtime_error(host.address() + ": its login does not run commands");
  return {facts[0], facts[1], facts[2]};
}

std::string missing_mount(const Cluster& cluster) {
  for (const HostSettings::Mount& mount : cluster.hosts.file_mounts) {
    if (std::error_code error; !fs::exists(mount.local, error)) {
      return fmt::format(
          "{}: file_mounts takes `{}` from {}, which does not exist; build it, or correct the path",
          cluster.file.filename().string(), mount.remote, mount.local.string());
    }
  }
  return {};
}

bool runs_as_typed(const Cluster& cluster) {
  const HostSettings& settings = cluster.hosts;
  const bool has_commands = !settings.initialization_commands.empty() || !settings.setup_commands.empty() ||
                            !settings.worker_setup_commands.empty();
  return cluster.is_cloud() || (cluster.uses<SshOptions>() && has_commands);
}

std::string in_turn(const Cluster& cluster, const std::vector<std::string>& commands, bool in_container) {
  const bool awaits_apt = cluster.is_cloud() && !in_container;
  std::string script = as_typed_function(in_container) + std::string(awaits_apt ? kAwaitApt : "");
  for (const std::string& command : commands) {
    script += fmt::format("{}({} {}) || {{ printf '\\n%s failed with status %s\\n' {} $?; exit 1; }}\n",
                          awaits_apt ? "await_apt\n" : "", runs_as_typed(cluster) ? "exec_as_typed" : "eval",
                          shell_word(command), shell_word('`' + command.substr(0, 200) + '`'));
  }
  return script;
}

std::string write_command(const std::string& text, const std::string& word) {
  return fmt::format("printf %s {} >{} || exit\n", shell_word(text), word);
}

fs::path provision(const Host& host, const HostFacts& facts, const Cluster& cluster,
                   const std::vector<HostSettings::Mount>& mounts) {
  const HostSettings& settings = cluster.hosts;
  if (!settings.initialization_commands.empty())
    host.run("$(login_shell) -c " + shell_word("cd\n" + in_turn(cluster, settings.initialization_commands)) +
             " >&2");
  if (host.is_local()) return cluster.image.empty() ? os::installation() : local_bundle();

  check_architecture(host, facts);
  const fs::path bundle = local_bundle();
  fs::path installation = facts.home / ".ratchet" / bundle.filename();
  std::string script = cluster.is_cloud() ? install_script("rsync") : "";
  script +=
      "command -v rsync >/dev/null || fail 'it has no rsync; install it, or do so in "
      "initialization_commands'\n";
  script += "mkdir -p .ratchet";
  for (const HostSettings::Mount& mount : mounts)
    script.append(" ").append(shell_word((facts.home / mount.remote).parent_path().string()));
  script += fmt::format(" || exit\n[ -d {} ] || answer absent", shell_word(installation.string()));
  if (!host.run(script).empty()) {
    // Hosts that share a home folder may copy at once, and none may find half a copy.
    const std::string draft = fmt::format("{}.{:x}", installation.string(), os::random_bits());
    host.send(bundle, draft, {"--compress"});
    host.run(fmt::format("mv -T {0} {1} || rm -rf {0}; [ -d {1} ]", shell_word(draft),
                         shell_word(installation.string())));
  }
  use_bundle(host, installation);

  std::vector<std::string> flags = {"--copy-unsafe-links"};
  for (const std::string& pattern : settings.rsync_exclude) flags.push_back("--exclude=" + pattern);
  for (const std::string& file : settings.rsync_filter) flags.push_back("--filter=dir-merge,- " + file);
  for (const HostSettings::Mount& mount : mounts) host.send(mount.local, facts.home / mount.remote, flags);
  return installation;
}

std::string describe_provision(const Cluster& cluster, const std::vector<std::string>& own_setup) {
  const HostSettings& settings = cluster.hosts;
  std::string text;
  for (const std::string& command : settings.initialization_commands) text += "run: " + command + '\n';
  for (const HostSettings::Mount& mount : settings.file_mounts)
    text += fmt::format("copy: {} to {}\n", mount.local.string(), mount.remote);
  for (const auto* commands : {&settings.setup_commands, &own_setup}) {
    for (const std::string& command : *commands) text += "run: " + command + '\n';
  }
  return text;
}

void move_to_head_node(Cluster& cluster) {
  const auto adapt = [](HostSettings& settings) {
    for (auto* mounts : {&settings.file_mounts, &settings.cluster_synced_files}) {
      for (HostSettings::Mount& mount : *mounts) mount.local = home_folder() / mount.remote;
    }
    settings.auth = {settings.auth.user, settings.auth.port};
    settings.use_internal_ips = true;
  };
  adapt(cluster.hosts);
  for (Cluster::Type& type : cluster.types) adapt(type.settings.hosts);
}

}  // namespace ratchet::providers

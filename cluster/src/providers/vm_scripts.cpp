#include "providers/vm_scripts.hpp"

#include <cmath>

#include <fmt/format.h>

#include "providers/launch.hpp"

namespace ratchet::providers {

// A VM updates its packages during the first boot, and `apt-get update` does not wait for its lock.
std::string install_script(const std::string& program) {
  return fmt::format(R"sh(
tries=0
until command -v {0} >/dev/null; do
  command -v apt-get >/dev/null || {{ sudo -n yum install -y {0} >/dev/null; break; }}
  said=$(exec 2>&1; sudo -n apt-get update && sudo -n apt-get -o DPkg::Lock::Timeout=300 install -y {0}) && break
  case $said in *lock*) [ $((tries += 1)) -lt 300 ] && sleep 2 && continue ;; esac
  printf '%s\n' "$said" >&2
  break
done
)sh",
                     program);
}

std::string farewell_script(const std::string& name) {
  return fmt::format(R"sh(pid=$(cat "${{0%/*}}/pid") || exit 0
lives() {{ grep -qsaF {} "/proc/$pid/cmdline"; }}
lives && kill -s TERM -- "-$pid"
while lives; do sleep 0.1; done
)sh",
                     os::shell_word(supervisor_mark(name)));
}

std::string watchdog_script(const Cluster& cluster, const std::string& name) {
  // The brackets keep the pattern from finding itself.
  const std::string script = fmt::format(
      "sleep {}; while grep -qsa '[/]{}' /proc/[0-9]*/cmdline; do sleep 60; done; shutdown -h now",
      std::llround(std::ceil(cluster.hosts.start_timeout)), supervisor_mark(name).substr(1));
  return "setsid sh -c \"" + script + "\" </dev/null >/dev/null 2>&1 &\n";
}

std::string boot_script(const std::string& ours, const std::string& theirs) {
  std::string script = "#!/bin/bash\n" + ours;
  if (theirs.empty()) return script;
  return script + "own=$(mktemp)\n" + write_command(theirs, "\"$own\"") + "chmod +x \"$own\"\n\"$own\"\n";
}

}  // namespace ratchet::providers

#include "providers/vm_scripts.hpp"

#include <cmath>

#include <fmt/format.h>

#include "providers/launch.hpp"

namespace ratchet::providers {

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

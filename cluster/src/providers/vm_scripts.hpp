#pragma once

#include <string>
#include <string_view>

#include "providers/cluster.hpp"

// Shell text for the ways of a cloud's VMs.
namespace ratchet::providers {

/// Installs a program that stock images lack, from the package of the same name.
std::string install_script(const std::string& program);

/// Defines `await_apt`, which waits for up to ten minutes while some process holds one of apt's locks.
inline constexpr std::string_view kAwaitApt = R"sh(await_apt() {
  tries=0
  for inode in $(stat -c %i /var/lib/dpkg/lock-frontend /var/lib/apt/lists/lock 2>/dev/null); do
    while grep -qs ":$inode " /proc/locks && [ $((tries += 1)) -lt 600 ]; do sleep 1; done
  done
}
)sh";

/// A driver may still be installing when ssh answers, and nvidia-smi makes the device files.
inline constexpr std::string_view kAwaitGpus = R"sh(tries=0
while grep -qsx 0x10de /sys/bus/pci/devices/*/vendor && ! nvidia-smi -L >/dev/null 2>&1; do
  if [ $((tries += 1)) -gt 600 ]; then
    echo 'it has a GPU, but no driver after ten minutes; use an image with one, or write `gpu: 0`'
    exit 1
  fi
  sleep 1
done
)sh";

/// Compute Engine begins the shutdown with its notice, and systemd then ends every login at once. But it
/// stops units in the reverse of their order. So this unit, which comes after the login that runs it, keeps
/// that login, sshd and the network until the script `farewell` in the worker's folder `$d` has ended.
inline constexpr std::string_view kHoldLogin = R"sh(
[ -z "$XDG_SESSION_ID" ] || sudo -n systemd-run --quiet --remain-after-exit --uid="$(id -u)" \
  --property="After=session-$XDG_SESSION_ID.scope ssh.service sshd.service docker.service network.target" \
  --property=TimeoutStopSec=120 --property="ExecStop=/bin/sh \"$d/farewell\"" /bin/true </dev/null >/dev/null 2>&1
)sh";

/// Gives the worker a notice, and waits until it has ended.
std::string farewell_script(const std::string& name);

/// For root to run at each boot. It powers off a VM that has no worker after `start_timeout`, which covers a
/// head that dies before it starts the worker, a reboot, and a user who may not use sudo.
std::string watchdog_script(const Cluster& cluster, const std::string& name);

/// A boot script that starts `ours` and then runs the user's own, if there is one.
std::string boot_script(const std::string& ours, const std::string& theirs);

}  // namespace ratchet::providers

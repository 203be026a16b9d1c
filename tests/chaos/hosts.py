"""Hosts made of namespaces. Each has a name, mounts and a network that are apart from the machine's."""

import functools
import subprocess
import unittest
from pathlib import Path

from processes import descendants, wait_for

UNSHARE = ["unshare", "--net", "--uts", "--mount", "--propagation", "private"]

FIREWALL = """
table ip firewall {
    set unheard { type ipv4_addr; }
    chain input { type filter hook input priority 0; ip saddr @unheard drop; }
}
"""

_holders = set()


def assert_no_orphans():
    """Nothing is left but the hosts."""
    wait_for(lambda: _holders.issuperset(descendants()), "every process to end")


@functools.cache
def _allowed():
    return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


class Host:
    """A process holds the namespaces open until the test `case` ends. Without root, the test is skipped."""

    def __init__(self, case, name):
        if not _allowed():
            raise unittest.SkipTest("making namespaces needs root")
        self.name = name
        self.address = None
        argv = [*UNSHARE, "sh", "-c", "echo ready; exec cat"]
        holder = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        case.addCleanup(holder.communicate)
        # Until it says so, entering its namespaces would mean entering the machine's.
        if holder.stdout.readline() != b"ready\n":
            raise OSError(f"cannot make the host {name}")
        self.pid = holder.pid
        _holders.add(holder.pid)
        self.prefix = ["nsenter", "--target", str(holder.pid), "--net", "--uts", "--mount"]
        self.run("hostname", name)
        self.run("ip", "link", "set", "lo", "up")

    def run(self, *words, text=None):
        subprocess.run([*self.prefix, *map(str, words)], input=text, text=True, check=True)

    def path(self, path):
        """How the test reaches what this host has at `path`."""
        return Path(f"/proc/{self.pid}/root{path}")

    def own_disk(self, path, size="1g"):
        """Gives this host an empty file system at `path`, which no other host sees."""
        path.mkdir(exist_ok=True)
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path)

    def own_devices(self):
        """Gives this host a /dev of its own, in which a test may make the files of GPUs."""
        copy = "mkdir /run/dev; mount -t tmpfs tmpfs /run/dev; cp -ax /dev/. /run/dev"
        self.run("sh", "-ec", f"{copy}; mount --bind /run/dev /dev")

    def stop_hearing(self, other):
        self.run("nft", f"add element ip firewall unheard {{ {other.address} }}")

    def hear(self, other):
        self.run("nft", f"delete element ip firewall unheard {{ {other.address} }}")


def connect(hub, others):
    """Joins the hosts in a network that leads nowhere else."""
    hub.run("ip", "link", "add", "name", "eth0", "address", "02:00:00:00:00:01", "type", "bridge")
    for host in others:
        hub.run(*f"ip link add name {host.name} type veth peer name eth0 netns {host.pid}".split())
        hub.run("ip", "link", "set", "dev", host.name, "master", "eth0", "up")
    for number, host in enumerate([hub, *others], 1):
        host.address = f"192.0.2.{number}"
        host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
        host.run("ip", "link", "set", "dev", "eth0", "up")
        host.run("nft", "-f", "-", text=FIREWALL)

"""Machines with a real sshd, in a network that leads nowhere. `ratchet` runs on one more, the laptop."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from harness import RATCHET, Case

from processes import Command, descendants, matching, send, wait_for, wait_until_gone
from servers import Cloud

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("chaos", "providers")]
import contract  # noqa: E402
from hosts import Host, connect  # noqa: E402

ENGINES = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines"))
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")
CLONE_NEWNET = 0x40000000

APT_LOCK = "/var/lib/dpkg/lock-frontend"

# They come first in PATH, and a machine also has them mounted over the real ones.
STAND_INS = {
    "sudo": '[ "$1" != -n ] || shift; exec "$@"',
    "shutdown": 'touch "$MACHINE/powered-off"',
    "apt-get": f"""flock -n {APT_LOCK} true || {{ echo 'E: Could not get lock {APT_LOCK}' >&2; exit 100; }}
echo "$*" >>"$MACHINE/apt-get.log"
case $* in *install*rsync*) umount /usr/bin/rsync ;; esac""",
    "systemd-run": r'printf "%s\n" "$@" >"$MACHINE/unit-$$"',
}


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


@contextlib.contextmanager
def network_of(host):
    """Sockets that this thread makes meanwhile are the host's."""

    def enter(file):
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "cannot change networks")

    with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{host.pid}/ns/net") as theirs:
        enter(theirs)
        try:
            yield
        finally:
            enter(ours)


class Metadata(Cloud):
    """Has the same address on every machine's own loopback."""

    URL = "http://127.0.0.1:8169"

    def server_bind(self):
        self.server_address = ("127.0.0.1", 8169)
        super().server_bind()


class Machine(Host):
    """Its user is `ubuntu`. It sees no other machine's files, and it lacks ZeroMQ, which Ratchet needs."""

    def __init__(self, case, name):
        super().__init__(case, name)
        self.case = case
        self.folder = case.root / "machines" / name
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.sshd = None
        self.environment = {"PATH": case.path, "MACHINE": self.folder, "TMPDIR": case.root / "tmp"}
        self.environment |= {name: text for name, text in os.environ.items() if name.endswith("SAN_OPTIONS")}
        users = self.folder / "passwd"
        users.write_text(f"ubuntu:*:0:0::{self.home}:/bin/bash\n" + Path("/etc/passwd").read_text())
        (self.folder / "profile").touch()
        covers = {"/etc/passwd": users, "/etc/profile": self.folder / "profile", case.zeromq: "/dev/null"}
        self.apt_lock = covers[APT_LOCK] = self.folder / "apt-lock"
        self.apt_lock.touch()
        for program in STAND_INS:
            if real := shutil.which(program, path="/usr/sbin:/usr/bin:/sbin:/bin"):
                covers[real] = case.root / "bin" / program
        steps = [f"mount --bind {cover} {path}" for path, cover in covers.items()]
        steps += [f"mount -t tmpfs tmpfs {path}" for path in ("/run", case.project.parent)]
        steps += ["mkdir -m 755 /run/sshd /run/own", f"mount --bind {self.folder} /run/own"]
        steps += [f"mount -t tmpfs tmpfs {self.folder.parent}", f"mkdir {self.folder}"]
        self.run("sh", "-ec", "\n".join([*steps, f"mount --bind /run/own {self.folder}"]))

    def spawn(self, *words):
        stem = self.folder / f"{Path(words[0]).name}-output"
        return Command([*self.prefix, *words], stem, env={k: str(v) for k, v in self.environment.items()})

    def start_sshd(self, *settings):
        variables = " ".join(f"{name}={value}" for name, value in self.environment.items())
        lines = [f"HostKey {self.case.root}/host_key", "PidFile none", "StrictModes no", "UsePAM no"]
        lines += ["KexAlgorithms curve25519-sha256", f"SetEnv {variables}", *settings]
        lines += ['ForceCommand export XDG_SESSION_ID=$PPID; eval "$SSH_ORIGINAL_COMMAND"']  # as logind does
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
        self.sshd = self.spawn(SSHD, "-D", "-e", "-f", self.folder / "sshd_config")
        self.sshd.says("Server listening")

    def admit(self, public_key):
        (self.home / ".ssh").mkdir(exist_ok=True)
        (self.home / ".ssh/authorized_keys").write_text(public_key)

    def processes(self):
        """All but the sshd that listens."""

        def network(pid):
            with contextlib.suppress(OSError):
                return os.readlink(f"/proc/{pid}/ns/net")

        own = network(self.pid)
        return [p for p in descendants() if network(p) == own and p not in (self.pid, self.sshd.pid)]

    def workers(self):
        """The folders of its workers."""
        return matching(self.home, ".ratchet/*/workers/*/*")

    @property
    def powered_off(self):
        return (self.folder / "powered-off").exists()

    def login_of(self, pid):
        """The id of the login that a process belongs to, which is the process id of its sshd."""
        with contextlib.suppress(OSError):
            found = re.search(rb"\bXDG_SESSION_ID=(\d+)", Path(f"/proc/{pid}/environ").read_bytes())
            return int(found[1]) if found else pid

    def shut_down(self):
        """As systemd does: a login gets SIGTERM and SIGHUP once the units that are after it have stopped."""
        units = "".join(path.read_text() for path in self.folder.glob("unit-*"))
        held = set(map(int, re.findall(r"session-(\d+)\.scope", units)))
        doomed = [pid for pid in self.processes() if self.login_of(pid) not in held]
        for number in (signal.SIGTERM, signal.SIGHUP):
            send(doomed, number)
        stops = [self.spawn("sh", "-c", line) for line in re.findall("--property=ExecStop=(.*)", units)]
        for stop in stops:
            stop.wait(None)
        self.cut_power()

    def cut_power(self):
        (self.home / ".ssh/authorized_keys").unlink(missing_ok=True)
        for unit in self.folder.glob("unit-*"):
            unit.unlink()
        while left := self.processes():
            send(left, signal.SIGKILL)
            wait_until_gone(left)

    def wipe(self):
        self.cut_power()
        shutil.rmtree(self.home)
        self.home.mkdir()
        (self.folder / "powered-off").unlink(missing_ok=True)


class LaptopCase(Case):
    """`cluster_file` and the experiment's `file` are in `project`. Every command gets `environment`."""

    def setUp(self):
        super().setUp()
        self.project = self.root / "laptop/project"
        self.home = self.root / "laptop/home"
        for folder in (self.project, self.home, self.root / "bin"):
            folder.mkdir(parents=True)
        self.file = self.project / "tune.json"
        self.cluster_file = self.project / "cluster.yaml"
        self.head_folder = self.project / "ratchet-heads/sweep"
        self.path = f"{self.root}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        self.environment = {"HOME": str(self.home), "PATH": self.path, "no_proxy": "*", "SSH_AUTH_SOCK": ""}
        self.prefix = []

    def make_machines(self, count):
        if not SSHD or not shutil.which("rsync"):
            raise unittest.SkipTest("it needs sshd and rsync")
        self.laptop = Host(self, "laptop")
        self.prefix = self.laptop.prefix + [f"--wd={self.root}"]
        for name, script in STAND_INS.items():
            write_program(self.root / "bin" / name, script)
        self.host_key = make_key(self.root / "host_key")
        libraries = subprocess.run(["ldd", RATCHET], capture_output=True, text=True, check=True).stdout
        self.zeromq = re.search(r"libzmq\S* => (\S+)", libraries)[1]
        self.machines = [Machine(self, f"node-{number}") for number in range(count)]
        connect(self.laptop, self.machines)
        return self.machines

    def start(self, *words, prefix=(), env=None, **options):
        env = self.environment | (env or {})
        return super().start(*words, prefix=[*self.prefix, *prefix], env=env, **options)

    def write_cluster(self, provider, **keys):
        self.cluster_file.write_text(json.dumps({"name": "sweep", "provider": provider} | keys, indent=1))

    def start_on_cluster(self):
        return self.start_head("--cluster", self.cluster_file, workers=None)

    def ask(self, *words):
        return json.loads(self.ratchet(*words, "--json").out)

    def wait_for_reason(self, text):
        self.wait_for_status(lambda status: text in json.dumps(status), f"`{text}` in the status")

    def assert_idle(self, machines):
        wait_for(lambda: not any(m.processes() or m.workers() for m in machines), "idle machines")


class HostContract(contract.Contract):
    """For a LaptopCase. The head does not listen."""

    head_flags = ()

    def take_cluster_file(self, *but):
        keys = json.loads(self.cluster_file.read_text())
        self.cluster = {key: value for key, value in keys.items() if key not in but}

"""Starting, watching and ending real processes.

The test adopts every orphan among its descendants. So it sees all that a command leaves behind, whichever
session that is in, and can end it by its id.
"""

import atexit
import contextlib
import ctypes
import glob
import os
import signal
import subprocess
import time
from pathlib import Path

# Only a failing test waits this long.
PATIENCE = float(os.environ.get("RATCHET_TEST_PATIENCE", 120))
PR_SET_CHILD_SUBREAPER = 36

if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
    raise OSError(ctypes.get_errno(), "cannot adopt orphans")

_unreaped = {}


def _reap():
    with contextlib.suppress(ChildProcessError):
        while child := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if child.si_pid in _unreaped:
                _unreaped.pop(child.si_pid).wait()
            else:
                os.waitpid(child.si_pid, 0)


def wait_for(condition, what, patience=PATIENCE):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + patience
    pause = 0.002
    while True:
        _reap()
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)


def matching(folder, pattern):
    """For a folder that a process is changing: `Path.glob` raises if a subfolder vanishes under it."""
    names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)
    return sorted(folder / name for name in names)


def facts(pid):
    """The fields of /proc/PID/status; none once the process has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return {} if fields["State"][0] in "ZX" and fields["Threads"] in ("0", "1") else fields


def alive(pid):
    return bool(facts(pid))


def descendants(root=None):
    """The live processes below `root`, or below this test; parents come first."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    parents = {pid: int(facts(pid).get("PPid", 0)) for pid in pids}
    family = [root or os.getpid()]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family[1:]


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def wait_until_gone(pids):
    wait_for(lambda: not any(map(alive, pids)), f"processes {pids} to end")


@atexit.register  # an interrupted test skips its clean-up
def end_descendants():
    def none_left():
        left = descendants()
        send(left, signal.SIGKILL)
        return not left

    wait_for(none_left, "the test's processes to end")


class Command:
    """A process in a session of its own, whose output goes to the files `stem`.out and `stem`.err."""

    def __init__(self, argv, stem, **options):
        self.argv = [str(word) for word in argv]
        self.paths = stem.with_suffix(".out"), stem.with_suffix(".err")
        with open(self.paths[0], "wb") as out, open(self.paths[1], "wb") as err:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, "start_new_session": True}
            self.process = subprocess.Popen(self.argv, **(defaults | options))
        self.pid = self.process.pid
        _unreaped[self.pid] = self.process

    @property
    def out(self):
        return self.paths[0].read_text(errors="replace")

    @property
    def err(self):
        return self.paths[1].read_text(errors="replace")

    @property
    def status(self):
        """None while it runs, and -N if signal N killed it."""
        _reap()
        return self.process.returncode

    def signal(self, number):
        if self.status is None:
            os.kill(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait(None)

    def wait(self, expect=0):
        """Waits for its end and, unless `expect` is None, demands that exit status."""
        wait_for(lambda: self.status is not None, f"the end of {self.argv}")
        if expect not in (None, self.status):
            raise AssertionError(f"{self.argv} ended with {self.status}, not {expect}:\n{self.err[-3000:]}")
        return self

    def says(self, text, times=1):
        """Waits until `text` is in its standard error."""
        wait_for(
            lambda: self.status is not None or self.err.count(text) >= times, f"`{text}` from {self.argv}"
        )
        if self.err.count(text) < times:
            raise AssertionError(f"{self.argv} ended with {self.status}, and never said `{text}`")

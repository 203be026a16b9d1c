"""Starts `ratchet run` on the counter, and watches it from outside."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

BUILD = Path(os.environ.get("RATCHET_BUILD", Path(__file__).parents[2] / "build")).resolve()
RATCHET = str(BUILD / "bin/ratchet")
MIB = 1 << 20


class Entry(NamedTuple):
    """A line of the counter's ledger. `at` is on the monotonic clock."""

    what: str
    trial: int
    iteration: int
    pid: int
    at: float


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def family(pid: int) -> list[int]:
    return [pid, *(member for child in children(pid) for member in family(child))]


def proc_field(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(name + ":")), 0)


def peak_mib(pid: int) -> float:
    return proc_field(pid, "status", "VmHWM") / 1024


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


class Run:
    """One experiment in a folder of its own. It can be started more than once."""

    def __init__(self, folder: Path, config: dict[str, Any], settings: dict[str, Any]) -> None:
        self.ledger_file = folder / "ledger"
        self.ledger_file.touch()
        # The ledger is no part of the workload, so it stays out of the folder in which trials are watched.
        self.file = folder / "project/bench.json"
        self.file.parent.mkdir()
        self.dir = folder / "results"
        self.log = folder / "log"
        defaults = {
            "trainable": str(BUILD / "bench/bench_counter"),
            "metric": "score",
            "mode": "max",
            "search": "random",
            "max_failures": 10,
            "space": {"ledger": str(self.ledger_file)} | config,
        }
        self.file.write_text(json.dumps(defaults | settings))
        self.head: subprocess.Popen[bytes] | None = None
        self.started_at = 0.0

    def start(self, *flags: str) -> int:
        command = [RATCHET, "run", str(self.file), "--dir", str(self.dir), *flags]
        with self.log.open("wb") as log:
            self.started_at = time.monotonic()
            self.head = subprocess.Popen(command, stdout=log, stderr=log)
        return self.head.pid

    def running(self) -> bool:
        return self.head is not None and self.head.poll() is None

    def wait(self) -> None:
        if self.head is None or self.head.wait() not in (0, 128 + signal.SIGINT):
            raise RuntimeError("ratchet failed:\n" + self.log.read_text()[-2000:])

    def interrupt(self) -> None:
        if self.head is not None:
            self.head.send_signal(signal.SIGINT)
        self.wait()

    def wait_until(self, condition: Callable[[], object], interval: float = 0.005) -> float:
        while not condition():
            if not self.running() and not condition():
                raise RuntimeError("ratchet ended too soon:\n" + self.log.read_text()[-2000:])
            time.sleep(interval)
        return time.monotonic()

    def ledger(self, what: str = "step") -> list[Entry]:
        rows = (line.split() for line in self.ledger_file.read_text().split("\n")[:-1])
        entries = (Entry(row[0], int(row[1]), int(row[2]), int(row[3]), float(row[4])) for row in rows)
        return sorted((entry for entry in entries if entry.what == what), key=lambda entry: entry.at)

    def ask(self, command: str) -> Any:
        return json.loads(subprocess.check_output([RATCHET, command, str(self.dir), "--json"]))


@contextmanager
def experiment(config: dict[str, Any], **settings: Any) -> Iterator[Run]:
    """The folder is under TMPDIR, as are the workers' own."""
    with tempfile.TemporaryDirectory(prefix="ratchet-bench-") as folder:
        run = Run(Path(folder), config, settings)
        try:
            yield run
        finally:
            if run.head is not None and run.running():
                run.head.kill()
                run.head.wait()

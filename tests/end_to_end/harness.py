"""The base of tests that use `ratchet` as a person would.

CTest sets RATCHET and PROBE to the built programs. By hand, after a build in build/:

    python3 tests/end_to_end/promises_test.py -k ten_hard_kills

RATCHET_TEST_KEEP=1 keeps each test's folder, with every command's output.
"""

import json
import os
import shutil
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from probe import Probe
from processes import Command, descendants, end_descendants, matching, wait_for

BUILD = Path(__file__).resolve().parents[2] / "build"
RATCHET = Path(os.environ.get("RATCHET", BUILD / "bin/ratchet"))
PROBE = Path(os.environ.get("PROBE", BUILD / "tests/end_to_end/end_to_end_probe"))

X = {"x": {"type": "float", "low": 0, "high": 1}}


class Case(unittest.TestCase):
    """Each test has a folder `root`, an experiment file `file`, the experiment's `dir`, and a `probe`."""

    maxDiff = None

    def setUp(self):
        self.root = Path(tempfile.mkdtemp(prefix="ratchet-test-")).resolve()
        self.file = self.root / "project" / "tune.json"
        self.dir = self.root / "experiment"
        self.probe = Probe(self.root / "probe")
        self.commands = []
        for folder in ("project", "output", "tmp"):
            (self.root / folder).mkdir()
        self.addCleanup(end_descendants)

    def run(self, result):
        """A test that fails shows what its commands said."""
        self.root = None
        before = len(result.failures + result.errors)
        super().run(result)
        if self.root and len(result.failures + result.errors) > before:
            for command in self.commands:
                if command.err:
                    print(f"--- {command.argv}: {command.status}\n{command.err[-4000:]}", file=sys.stderr)
            print("--- the ledger ends:", *self.probe.ledger()[-12:], sep="\n", file=sys.stderr)
        if self.root and not os.environ.get("RATCHET_TEST_KEEP"):
            shutil.rmtree(self.root)
        return result

    def write(self, steps=6, **settings):
        """Writes the experiment file: one trial of the probe, but for `settings`. None removes a key."""
        defaults = {
            "trainable": str(PROBE),
            "metric": "loss",
            "mode": "min",
            "seed": 1,
            "num_samples": 1,
            "search": "random",
            "stop": {"training_iteration": steps},
            "checkpoint": {"every": 1},
            "worker_timeout": "60s",  # a loaded machine must not look like a lost worker
        }
        settings = defaults | settings
        settings["env"] = {"PROBE_DIR": str(self.probe.folder)} | settings.get("env", {})
        self.file.write_text(json.dumps({k: v for k, v in settings.items() if v is not None}, indent=1))

    def start(self, *words, prefix=(), env=None, **options):
        """Starts `ratchet WORDS`, behind the command `prefix` if there is one. `options` are Popen's."""
        own = {"TMPDIR": str(self.root / "tmp"), "XDG_STATE_HOME": str(self.root / "state"), "TERM": "xterm"}
        env = os.environ | own | (env or {})
        stem = self.root / "output" / str(len(self.commands))
        self.commands.append(Command([*prefix, RATCHET, *words], stem, env=env, cwd=self.root, **options))
        return self.commands[-1]

    def ratchet(self, *words, expect=0, **options):
        return self.start(*words, **options).wait(expect)

    def start_head(self, *words, workers=1, **options):
        """`workers=None` leaves the flag out."""
        count = () if workers is None else ("--workers", workers)
        return self.start("run", self.file, "--dir", self.dir, *count, *words, **options)

    def run_head(self, *words, expect=0, **options):
        return self.start_head(*words, **options).wait(expect)

    def listen(self, *words, workers=0, **options):
        """Starts a head for remote workers on loopback, and waits until there is a join.json."""
        head = self.start_head("--listen", "127.0.0.1:0", *words, workers=workers, **options)
        wait_for(lambda: (self.dir / "join.json").exists() or head.status is not None, "join.json")
        return head

    def start_worker(self, *words, cpus=1, join=None, **options):
        """The command's `scratch` is the worker's own folder."""
        scratch = self.root / f"scratch-{len(self.commands)}"
        join = join or self.dir / "join.json"
        worker = self.start("worker", "--join", join, "--cpus", cpus, "--scratch", scratch, *words, **options)
        worker.scratch = scratch
        return worker

    def interrupt(self, head):
        """Ctrl-C: a terminal signals the whole foreground group."""
        os.killpg(head.pid, signal.SIGINT)

    def status(self):
        return json.loads(self.ratchet("status", self.dir, "--json").out)

    def trial(self, number=0):
        return self.status()["trials"][number]

    def best(self, *words):
        return json.loads(self.ratchet("best", self.dir, "--json", *words).out)

    def results(self):
        lines = self.ratchet("results", self.dir, "--format", "jsonl").out.splitlines()
        return [json.loads(line) for line in lines]

    def checkpoints(self, trial=0):
        """The names of the trial's checkpoint folders on the head, oldest first."""
        paths = matching(self.dir, f"trials/{trial}/checkpoints/*")
        return sorted((path.name for path in paths), key=float)

    def wait_for_status(self, condition, what):
        """Returns the first status for which `condition` holds. The experiment need not exist yet."""

        def look():
            command = self.ratchet("status", self.dir, "--json", expect=None)
            self.commands.pop()
            status = json.loads(command.out) if command.status == 0 else None
            return status if status and condition(status) else None

        return wait_for(look, what)

    def wait_for_trial(self, number=0, **fields):
        """Waits until the trial has these values in `status`, and returns it."""

        def holds(status):
            return any(t["id"] == number and fields.items() <= t.items() for t in status["trials"])

        return self.wait_for_status(holds, f"trial {number} to have {fields}")["trials"][number]

    def worker_pid(self, trial=0):
        """The process of the worker that has the trial."""
        status = self.status()
        name = status["trials"][trial]["attempts"][-1]["worker"]
        return next(worker["pid"] for worker in status["workers"] if worker["id"] == name)

    def assert_sound(self):
        """Checks every history against the probe's ledger, and returns the status. No head may be running."""
        status = self.status()
        self.assertEqual(self.probe.violations(status, self.results()), [])
        return status

    def assert_completed(self, trials, steps):
        status = self.assert_sound()
        self.assertEqual(status["state"], "finished")
        self.assertEqual(
            [(t["state"], t["iteration"]) for t in status["trials"]], [("completed", steps)] * trials
        )
        return status

    def assert_no_orphans(self):
        wait_for(lambda: not descendants(), "every process to end")


def ends(trial):
    """How each of the trial's attempts ended."""
    return [attempt["end"] for attempt in trial["attempts"]]


def spans(trial):
    return [(attempt["from_iteration"], attempt["to_iteration"]) for attempt in trial["attempts"]]


def main():
    """Runs the file's tests. If every one was skipped, the exit status tells CTest so."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful() or result.testsRun == 0:
        sys.exit(1)
    sys.exit(77 if len(result.skipped) == result.testsRun else 0)

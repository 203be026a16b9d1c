"""The test's side of faulty_disk.cpp, and what must hold after any fault of the head's disk."""

import collections
import contextlib
import fnmatch
import itertools
import os
import re
import shutil
import sqlite3
import sys

from harness import BUILD, X, Case
from hosts import assert_no_orphans
from probe import Probe, states

LIBRARY = os.environ.get("FAULTY_DISK", BUILD / "tests/disk_faults/libfaulty_disk.so")
EFFORT = int(os.environ.get("RATCHET_TEST_EFFORT", 1))
SMALL, LARGE = 64, 600000
TRIALS, STEPS = 2, 3


class DiskCase(Case):
    def write_experiment(self, checkpoint_bytes):
        self.checkpoint_bytes = checkpoint_bytes
        space = X | {"checkpoint_bytes": checkpoint_bytes}
        self.write(steps=STEPS, num_samples=TRIALS, space=space, checkpoint={"every": 1, "keep": 1})

    def run_on_faulty_disk(self, pattern="", number=0, effect="error", prefix=()):
        """Runs a head from nothing. The call that goes wrong is the `number`th to match `pattern`.

        Returns the head and its calls, such as `rename ./staging/0 ./trials/0/checkpoints/1`.
        """
        log = self.root / "calls"
        log.unlink(missing_ok=True)
        shutil.rmtree(self.dir, ignore_errors=True)
        shutil.rmtree(self.probe.folder)
        self.probe = Probe(self.probe.folder)
        self.commands.clear()
        fault = {"ROOT": self.dir, "LOG": log, "PATTERN": pattern, "NUMBER": number, "EFFECT": effect}
        env = {f"FAULT_{name}": str(value) for name, value in fault.items()}
        head = self.run_head(expect=None, env=env, prefix=[*prefix, "env", f"LD_PRELOAD={LIBRARY}"])
        return head, log.read_text().splitlines()

    def each_fault(self, patterns, effect):
        """Fails each call that matches a pattern in turn. Yields the head, its calls and the failed one.

        `patterns` gives each one's stride. With RATCHET_TEST_EFFORT above 1 no call is left out.
        """
        counts = collections.Counter()
        for pattern, stride in patterns.items():
            for number in itertools.count(1, stride if EFFORT == 1 else 1):
                head, calls = self.run_on_faulty_disk(pattern, number, effect)
                faults = fnmatch.filter(calls, "fault *")
                if not faults:
                    self.assertEqual(head.status, 0)
                    self.assertGreater(number, 1, f"no call matches {pattern}")
                    break
                counts[pattern] += 1
                yield head, calls, faults[0].removeprefix("fault ")
        print(f"{counts.total()} faults: {dict(counts)}", file=sys.stderr)

    def stored_checkpoints(self):
        """Each is a trial and an iteration."""
        uri = f"file:{self.dir / 'experiment.db'}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            return database.execute("SELECT trial, folder_iteration FROM checkpoints").fetchall()

    def assert_opens(self, head):
        """Returns the stored checkpoints. Each is whole, and what `head` announced is still true."""
        if not self.probe.ledger() and self.ratchet("status", self.dir, expect=None).status == 2:
            self.assertRegex(self.commands[-1].err, "has not started yet|there is no experiment")
            return []
        trials = self.status()["trials"]
        for number in re.findall(r"trial (\d+) completed", head.err):
            self.assertEqual(trials[int(number)]["state"], "completed")
        stored = self.stored_checkpoints()
        for trial, iteration in stored:
            folder = self.dir / f"trials/{trial}/checkpoints/{iteration}"
            state = int((folder / "state").read_text().split()[0])
            self.assertEqual(state >> 12, states(trials[trial]["seed"], iteration)[-1])
            self.assertEqual((folder / "model/weights").stat().st_size, self.checkpoint_bytes)
        return stored

    def assert_finishes(self, stored):
        """The same command goes on from those checkpoints, and leaves nothing behind."""
        assert_no_orphans()
        done = len(self.probe.ledger("step"))
        self.assertNotIn("damaged", self.run_head().err)
        status = self.assert_completed(TRIALS, STEPS)
        self.assertEqual([trial["failures"] for trial in status["trials"]], [0] * TRIALS)
        saved = dict(sorted(stored))
        needed = sum(STEPS - saved.get(trial, 0) for trial in range(TRIALS))
        self.assertEqual(len(self.probe.ledger("step")) - done, needed)
        self.assertEqual([self.checkpoints(trial) for trial in range(TRIALS)], [[str(STEPS)]] * TRIALS)
        self.assertFalse((self.dir / "staging").exists())

"""A head with a mirror, whose disk goes, whose mirror goes away, and which is taken over while it lives."""

import json
import random
import shutil
import signal
import time

from harness import X, Case
from processes import descendants, send, wait_for, wait_until_gone

MOST_LOST_SECONDS = 10
PROMOTE = {"type": "asha", "grace_period": 10, "reduction_factor": 2, "variant": "promote"}


class MirrorStorm(Case):
    """One experiment. Every head but a restarted one has a new folder."""

    def __init__(self, name="test_one_history_outlasts_its_heads", seed=1, faults=8):
        super().__init__(name)
        self.seed = seed
        self.random = random.Random(seed)
        self.faults = faults

    def __str__(self):
        return f"{self.faults} faults of a head with a mirror, with the seed {self.seed}"

    def test_one_history_outlasts_its_heads(self):
        self.write(
            steps=40,
            space=X | {"step_ms": 30, "checkpoint_bytes": {"type": "choice", "values": [64, 70000, 600000]}},
            seed=self.random.randrange(1 << 30),
            num_samples=100000,
            scheduler=self.random.choice(["fifo", PROMOTE]),
            checkpoint={"every": self.random.choice([1, 3]), "keep": self.random.choice([1, 2])},
            max_failures=0,
        )
        self.mirror = self.root / "mirror"
        self.mirrored = set()
        self.start_elsewhere()
        kinds = [
            self.disk_is_lost,
            self.head_is_killed,
            self.head_is_lost_while_it_restores,
            self.second_head_starts,
        ]
        kinds += [
            self.frozen_head_wakes,
            self.mirror_goes_away,
            self.disk_is_lost_in_an_outage,
            self.worker_is_killed,
        ]
        for fault in [fault for _ in range(self.faults) for fault in self.random.sample(kinds, len(kinds))][
            : self.faults
        ]:
            time.sleep(self.random.uniform(0, 1.5))
            fault()
            self.assertIsNone(self.head.status, f"the head has ended after {fault.__name__}")

        self.note_mirror()
        self.kill(self.head)
        self.dir = self.root / "last"
        trials = len(self.status_of(self.mirror)["trials"])
        self.run_head("--mirror", self.mirror, "--set", f"num_samples={trials}", workers=3)
        for command in self.commands:
            self.assertNotRegex(command.err, "damaged|not in the mirror")
        status = self.assert_sound()
        self.assertEqual(self.status_of(self.mirror)["trials"], status["trials"])
        self.assertLessEqual(self.mirrored, {(r["trial"], r["metrics"]["mark"]) for r in self.results()})
        for trial in status["trials"]:
            self.assertEqual((trial["failures"], trial["checkpoint_iteration"]), (0, trial["iteration"]))
            self.assertIn(str(trial["iteration"]), self.checkpoints(trial["id"]))

    def status_of(self, source):
        return json.loads(self.ratchet("status", source, "--json").out)

    def note_mirror(self):
        """What is saved in the mirror while one head runs must be in the last history."""
        saved = [
            t for t in self.status_of(self.mirror)["trials"] if t["checkpoint_iteration"] == t["iteration"]
        ]
        self.mirrored |= {(trial["id"], trial["metrics"]["mark"]) for trial in saved}

    def start_here(self):
        self.head = self.start_head("--mirror", self.mirror, workers=3)

    def await_training(self):
        def runs():
            ours = set(descendants(self.head.pid))
            return self.head.status is not None or any(
                step["pid"] in ours for step in self.probe.ledger()[-20:]
            )

        wait_for(runs, "the head to train")
        self.wait_for_status(
            lambda s: self.head.status is not None or s["mirror"]["lag_seconds"] < 3, "the mirror"
        )

    def start_elsewhere(self):
        self.dir = self.root / f"disk-{len(self.commands)}"
        self.start_here()
        self.await_training()

    def kill(self, head):
        family = [head.pid, *descendants(head.pid)]
        send(family, signal.SIGKILL)
        wait_until_gone(family)

    def lose_disk(self):
        self.kill(self.head)
        shutil.rmtree(self.dir, ignore_errors=True)

    def disk_is_lost(self):
        self.note_mirror()
        self.kill(self.head)
        lost = self.status()["elapsed_seconds"] - self.status_of(self.mirror)["elapsed_seconds"]
        self.assertLess(lost, MOST_LOST_SECONDS)
        self.lose_disk()
        self.start_elsewhere()

    def head_is_killed(self):
        self.kill(self.head)
        self.start_here()
        self.await_training()

    def head_is_lost_while_it_restores(self):
        self.lose_disk()
        self.start_here()
        time.sleep(self.random.uniform(0, 0.3))
        self.random.choice([self.lose_disk, lambda: self.kill(self.head)])()
        self.start_here()
        self.await_training()

    def second_head_starts(self):
        old = self.head
        self.start_elsewhere()
        old.wait(1)

    def frozen_head_wakes(self):
        old = self.head
        family = [old.pid, *descendants(old.pid)]
        send(family, signal.SIGSTOP)
        self.start_elsewhere()
        send(family, signal.SIGCONT)
        old.wait(1)

    def mirror_goes_away(self, meanwhile=lambda: None):
        away = self.mirror.rename(self.root / "away")
        time.sleep(self.random.uniform(0.1, 4))
        meanwhile()
        away.rename(self.mirror)

    def disk_is_lost_in_an_outage(self):
        self.mirror_goes_away(self.lose_disk)
        self.start_elsewhere()

    def worker_is_killed(self):
        self.ratchet("kill-random-node", self.dir, "--hard")

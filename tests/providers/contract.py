"""What every provider must do."""

import json
import shutil
import signal

from harness import X, ends
from processes import wait_for, wait_until_gone


class OnCluster:
    """For a `Case` that has `cluster`, the keys of a cluster file, and `holdings()`.

    That returns the names of the instances for which the engine holds anything, without asking Ratchet.
    """

    head_flags = ("--listen", "127.0.0.1:0")

    def cluster_with(self, provider=None, **keys):
        """Writes the cluster file, and returns its path."""
        keys = {"name": "sweep", "max_workers": 2, "worker": {"cpu": 1}} | self.cluster | keys
        keys["provider"] = keys["provider"] | (provider or {})
        path = self.file.with_name("cluster.yaml")
        path.write_text(json.dumps(keys, indent=1))
        return path

    def launch(self, file):
        return self.start_head("--cluster", file, *self.head_flags, workers=None)

    def wait_for_words(self, text):
        self.wait_for_status(lambda status: text in json.dumps(status), f"`{text}` in the status")

    def assert_all_given_back(self):
        wait_for(lambda: not self.holdings(), "the engine to hold nothing")

    def assert_survives(self, blow, end, **keys):
        """`blow` gets the name of the only instance, whose trial is in its third step."""
        self.write(steps=5)
        held = self.probe.cue(*(["await_notice"] if end == "notice" else ["once", "hang"]), step=3)
        head = self.launch(self.cluster_with(**keys))
        held.reached()
        self.wait_for_trial(checkpoint_iteration=2)
        (name,) = self.holdings()
        blow(name)
        head.wait()
        trial = self.assert_completed(1, 5)["trials"][0]
        self.assertEqual((ends(trial), trial["failures"]), ([end, "finished"], 0))
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5])
        self.assertEqual(head.err.count("joined from"), 2)
        self.assert_all_given_back()


class Contract(OnCluster):
    def worker_pids(self):
        return {worker["pid"] for worker in self.status()["workers"]}

    def test_workers_are_started_adopted_replaced_and_given_back(self):
        self.write(steps=4, num_samples=3, space=X)
        held = self.probe.cue("hold", step=3)
        file = self.cluster_with()
        head = self.launch(file)
        held.reached(2)
        for trial in (0, 1):  # a new head starts a trial again unless its start is stored
            self.wait_for_trial(trial, checkpoint_iteration=2)
        first = self.holdings()
        self.assertEqual(len(first), 2)
        workers = self.worker_pids()

        head.kill()
        head = self.launch(file)
        head.says("joined from", 2)
        self.wait_for_status(lambda s: {w["pid"] for w in s["workers"]} == workers, "the same workers")

        self.ratchet("kill-random-node", self.dir, "--hard")
        held.reached(3)
        wait_for(lambda: len(self.holdings()) == 2, "the dead one to be given back")
        self.assertEqual(len(first & self.holdings()), 1)
        held.remove()
        head.wait()
        self.assertEqual(sum(t["failures"] for t in self.assert_completed(3, 4)["trials"]), 0)
        self.assert_all_given_back()

    def test_a_head_that_is_restored_from_its_mirror_releases_the_old_machines(self):
        self.write(steps=4)
        held = self.probe.cue("once", "hang", step=3)
        file = self.cluster_with(mirror=str(self.root / "mirror"))
        head = self.launch(file)
        held.reached()
        self.wait_for_trial(checkpoint_iteration=2)
        self.wait_for_status(lambda status: status["mirror"]["lag_seconds"] == 0, "the mirror")
        old = self.holdings()
        head.kill()
        shutil.rmtree(self.dir)
        held = self.probe.cue("hold", step=4)
        head = self.launch(file)
        held.reached()
        wait_for(lambda: not old & self.holdings(), "the old machine to be given back")
        held.remove()
        head.wait()
        self.assert_completed(1, 4)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4])
        self.assert_all_given_back()

    def abandon_a_worker(self, **keys):
        self.write(steps=4)
        held = self.probe.cue("await_notice", step=2)
        file = self.cluster_with(**keys)
        head = self.launch(file)
        held.reached()
        workers = self.worker_pids()
        self.assertEqual((len(workers), len(self.holdings())), (1, 1))
        head.signal(signal.SIGKILL)
        head.wait(None)
        return file, workers

    def test_down_finds_the_workers_without_a_head(self):
        file, _ = self.abandon_a_worker()
        self.ratchet("down", file)
        self.assert_all_given_back()

    def test_down_leaves_another_cluster_of_the_same_name_alone(self):
        file, _ = self.abandon_a_worker()
        (name,) = self.holdings()
        copy = self.root / "copy"
        copy.mkdir()
        for entry in file.parent.iterdir():  # such as the state of an engine that is made of commands
            (copy / entry.name).symlink_to(entry)
        for other in (copy / file.name, shutil.copy(file, file.with_name("other.yaml"))):
            self.assertIn(f"started them: {name}\n", self.ratchet("down", other).err)
            self.assertEqual(self.holdings(), {name})
        self.ratchet("down", file)
        self.assert_all_given_back()

    def test_a_worker_that_has_lost_its_head_ends(self):
        _, workers = self.abandon_a_worker(head_timeout="2s")
        wait_until_gone(workers)

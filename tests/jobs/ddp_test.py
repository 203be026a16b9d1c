"""The DistributedDataParallel example, on the real Fashion-MNIST."""

import importlib.util
import re
import unittest
from pathlib import Path

from harness import ends, main
from job_case import JobCase

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ddp"


@unittest.skipUnless(
    importlib.util.find_spec("torch") and Path("/usr/share/datasets/fashion-mnist").exists(),
    "needs PyTorch and Fashion-MNIST",
)
class Ddp(JobCase):
    def test_two_nodes_of_which_one_is_killed_learn_just_what_two_processes_do(self):
        self.file = EXAMPLE / "ddp.yaml"
        self.env |= {"GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": "1"}
        settings = ["run=python3 train.py --epochs 8 --images 4000", "seed=1", "resources.cpu=1"]
        settings += ["worker_timeout=60s", "checkpoint.every=1", "max_failures=0"]
        flags = [f"--set={setting}" for setting in settings]
        self.run_head(*flags)
        expected = [result["metrics"]["accuracy"] for result in self.results()]
        self.assertEqual(len(expected), 8)
        self.assertGreater(expected[-1], 0.7)

        self.dir = self.root / "nodes"
        head = self.listen(*flags, "--set=processes=1", "--set=nodes=2")
        workers = [self.start_worker(), self.start_worker()]
        self.wait_for_status(lambda s: any(t["checkpoint_iteration"] for t in s["trials"]), "a checkpoint")
        first = self.worker_pid()
        next(worker for worker in workers if worker.pid != first).kill()
        self.start_worker()
        head.wait()
        self.assertEqual([result["metrics"]["accuracy"] for result in self.results()], expected)
        self.assertEqual((ends(self.trial()), self.trial()["failures"]), (["worker_lost", "finished"], 0))
        self.assertEqual(sorted(re.findall(r"rank (\d) of 2 goes on after", self.log())), ["0", "1"])
        self.assert_no_orphans()


if __name__ == "__main__":
    main()

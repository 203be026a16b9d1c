"""One sweep of a real model that uses the features together, through killed workers and a lost head."""

import importlib.util
import json
import shutil
import signal
import sqlite3
import unittest
from contextlib import closing
from pathlib import Path

from harness import ends, main
from processes import descendants, send, wait_until_gone
from python_case import PythonCase

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pytorch"

CLUSTER = """
provider: local
max_workers: 2
worker_types:
  cheap: {cpu: 1, spot: true, price: 36, max_workers: 1}
  steady: {cpu: 1, price: 120}
spot_wait: 0s
"""

SWEEP = """
import torch
from model import make_network, spirals
from train import Spirals

class Held(Spirals):
    def step(self):
        if self.iteration() in (1, 4):
            note("trial", self.trial_id())
            note("step", self.iteration() + 1)
            gate(f"step-{self.iteration() + 1}")
        return {**super().step(), "weights": sum(each.numel() for each in self.network.parameters())}

widest, samples = int(sys.argv[1]), int(sys.argv[2])
space = {"lr": ratchet.Float(1e-3, 0.05, log=True), "width": ratchet.Int(8, widest), "dropout": 0.1}
results = ratchet.tune(
    Held, space, objectives={"accuracy": "max", "weights": "min"}, require={"loss": {"at_most": 1.0}},
    scheduler="auto", stop={"training_iteration": 9}, num_samples=samples, seed=1, worker_timeout="60s",
    dir=GRID["dir"], cluster="fleet.yaml", mirror=os.environ["OUTSIDE"] + "/mirror",
)

def undisturbed(trial):
    model = Spirals()
    model.seed = lambda: trial.seed
    model.setup(trial.config)
    return [float(model.step()["loss"]) for _ in trial.history]

def accuracy_of(member):
    network, (points, arms) = make_network(member.config).eval(), spirals(600, seed=2)
    network.load_state_dict(torch.load(member.checkpoint / "model.pt"))
    return float((network(points).argmax(1) == arms).float().mean())

print(json.dumps([[undisturbed(trial) for trial in results.trials], [*map(accuracy_of, results.front)]]))
"""


def dominates(one, other):
    return one != other and one[0] >= other[0] and one[1] <= other[1]


@unittest.skipUnless(importlib.util.find_spec("torch"), "the model needs PyTorch")
class Together(PythonCase):
    def test_objectives_a_limit_auto_a_fleet_and_a_mirror(self):
        for name in ("train.py", "model.py"):
            shutil.copy(EXAMPLE / name, self.project)
        self.save("fleet.yaml", CLUSTER)
        self.env |= {"HOME": str(self.root), "OMP_NUM_THREADS": "1"}

        script = self.start_script(SWEEP, "32", "10")
        self.wait_for_note("step 2", script)
        held = int(self.ledger()[0].split()[1])
        self.wait_for_trial(held, state="running", iteration=1)
        worker = [self.worker_pid(held)]
        send(worker, signal.SIGKILL)
        wait_until_gone(worker)
        self.open_gate("step-2")
        self.wait_for_note("step 5", script)
        before = self.wait_for_status(lambda status: status["mirror"]["lag_seconds"] == 0, "the mirror")
        family = [script.pid, *descendants(script.pid)]
        send(family, signal.SIGKILL)
        wait_until_gone(family)
        shutil.rmtree(self.dir)
        self.open_gate("step-5")
        histories, accuracies = json.loads(self.script(SWEEP, "96", "18").out)

        status = self.status()
        trials = status["trials"]
        self.assertEqual((status["state"], len(trials), status["cost"]["money"] > 0), ("finished", 18, True))
        self.assertEqual([t["config"] for t in trials[:3]], [t["config"] for t in before["trials"][:3]])
        self.assertLessEqual({"worker_lost", "paused", "finished"}, {end for t in trials for end in ends(t)})
        self.assertEqual([self.history(trial["id"]) for trial in trials], histories)

        rows = [row["metrics"] for row in self.results()]
        within = {(row["accuracy"], row["weights"]) for row in rows if row["loss"] <= 1}
        true_front = {point for point in within if not any(dominates(other, point) for other in within)}
        front = [(each["values"]["accuracy"], each["values"]["weights"]) for each in self.best()["front"]]
        self.assertEqual((set(front), [accuracy for accuracy, _ in front]), (true_front, accuracies))
        with closing(sqlite3.connect(f"file:{self.dir}/experiment.db?immutable=1", uri=True)) as database:
            notes = [text for (text,) in database.execute("SELECT text FROM notes")]
            (paid,) = database.execute("SELECT sum(money) FROM payments").fetchone()
        self.assertIn("the folder was restored from its mirror", notes)
        self.assertAlmostEqual(paid, status["cost"]["money"])
        self.assert_nothing_is_left()


if __name__ == "__main__":
    main()

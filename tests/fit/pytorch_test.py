"""The PyTorch example."""

import importlib.util
import subprocess
import sys
import unittest
from pathlib import Path

from harness import Case, ends, main

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pytorch"


@unittest.skipUnless(importlib.util.find_spec("torch"), "the example needs PyTorch")
class PyTorch(Case):
    def values(self):
        return [(r["iteration"], r["metrics"]["loss"], r["metrics"]["accuracy"]) for r in self.results()]

    def test_it_resumes_exactly_and_its_best_model_loads_elsewhere(self):
        """Nothing can hold this trainable up, so it runs without end until it has been killed."""
        self.file = EXAMPLE / "spirals.yaml"
        settings = [
            f"trainable=[{sys.executable}, train.py]",
            "num_samples=1",
            "seed=1",
            "scheduler.type=fifo",
        ]
        settings += ["search.first=[{lr: 0.02, width: 32, dropout: 0.2}]", "worker_timeout=60s"]
        words = [word for setting in settings for word in ("--set", setting)]

        head = self.start_head(
            *words, "--set", "checkpoint.every=2", "--set", "stop.training_iteration=1000000"
        )
        self.wait_for_status(lambda s: s["trials"] and s["trials"][0]["checkpoint_iteration"], "a checkpoint")
        self.ratchet("kill-random-node", self.dir, "--hard")
        killed_at = self.trial()["attempts"][0]["to_iteration"]
        self.wait_for_status(lambda s: s["trials"][0]["iteration"] >= killed_at + 8, "8 more steps")
        self.interrupt(head)
        head.wait(130)
        self.assertEqual(ends(self.trial()), ["worker_lost", "paused"])
        self.assertGreater(self.trial()["attempts"][1]["from_iteration"], 0)
        killed = self.values()

        self.run_head(*words, "--fresh", "--set", f"stop.training_iteration={len(killed)}")
        self.assertEqual(self.values(), killed)

        best = self.best("--out", "best")
        self.assertGreater(best["checkpoint_value"], 0.8)
        said = subprocess.check_output(
            [sys.executable, EXAMPLE / "predict.py", self.root / "best"], text=True
        )
        self.assertIn(f"accuracy on validation points: {best['checkpoint_value']:.4f}", said)

    def write_population(self, way):
        space = {name: {"type": "float", "low": 0.1, "high": 0.9} for name in ("lr", "momentum", "gamma")}
        space |= {"gamma": 0.5} if way == "no_schedule" else {}
        scheduler = {"type": "pbt", "perturbation_interval": 2, "quantile_fraction": 0.5}
        trainable = [sys.executable, str(Path(__file__).with_name("scheduled_optimiser.py")), way]
        self.write(5, trainable=trainable, space=space, scheduler=scheduler, num_samples=2, max_failures=0)

    def test_a_clone_whose_load_makes_its_optimiser_fails_with_the_cause(self):
        self.write_population("lazy")
        self.run_head(expect=None)
        clones = [trial for trial in self.status()["trials"] if trial["parent"] is not None]
        self.assertEqual({clone["state"] for clone in clones}, {"failed"})
        self.assertIn("make the optimiser there", str(clones))

    def test_a_clone_keeps_its_own_options_whatever_load_restores(self):
        for way in ("whole", "objects", "sets_rate", "weights_only", "global", "own_schedule", "no_schedule"):
            with self.subTest(way):
                self.write_population(way)
                self.run_head("--fresh")
                trials = self.status()["trials"]
                self.assertGreater(len(trials), 2)
                for trial in trials:
                    config, metrics = trial["config"], trial["metrics"]
                    steps = trial["iteration"] if way != "weights_only" else metrics["steps"]
                    self.assertAlmostEqual(metrics["lr"], config["lr"] * config["gamma"] ** steps)
                    self.assertEqual(metrics["momentum"], config["momentum"])


if __name__ == "__main__":
    main()

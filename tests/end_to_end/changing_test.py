"""Experiments whose settings change between runs, and those that learn from others."""

import csv
import hashlib
import io
import json
import shutil

from harness import X, main
from stepper_case import StepperCase

PROMOTE = {"type": "asha", "variant": "promote", "reduction_factor": 2}


def span(low, high, **more):
    return {"x": {"type": "float", "low": low, "high": high, **more}}


def digest(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


class Changes(StepperCase):
    def kept(self):
        return [(t["config"], t["seed"], t["value"]) for t in self.status()["trials"]]

    def test_a_wider_range_keeps_the_results_and_follows_the_hint(self):
        self.stepper("(x - 1.5) ** 2", trials=8, search="bayes")
        self.assertIn("--set space.x.high=2 ", self.run_head().err)
        old = self.kept()
        run = self.run_head("--set", "space.x.high=2", "--set", "num_samples=13")
        self.assertRegex(run.err, "space.x is .*high: 2.*, but was .*high: 1.*; old trials keep")
        self.assertNotIn("crowd", run.err)
        self.assertEqual(self.kept()[:8], old)
        self.assertLess(self.best()["value"], 0.001)

    def test_trials_outside_a_range_guide_the_model(self):
        grid = {"x": {"type": "choice", "values": [0, 0.2, 0.39, 0.61, 0.8, 1]}}
        for best in (0.42, 0.58):
            self.stepper(f"(x - {best}) ** 2", trials=6, search="grid", space=grid)
            self.run_head("--fresh")
            self.stepper(f"(x - {best}) ** 2", trials=7, search="bayes", space=span(0.4, 0.6))
            self.run_head()
            self.assertAlmostEqual(self.trial(6)["config"]["x"], best, delta=0.04)

    def test_a_grid_runs_only_its_new_points(self):
        def grid(*values, **more):
            space = {"x": {"type": "choice", "values": values}} | more
            self.stepper("x", trials=None, search="grid", space=space)

        grid(1, 2, 3)
        self.run_head()
        grid(4, 3, 0.5)
        self.run_head()
        grid(4, 3, 0.5, y={"type": "choice", "values": ["a", "b"]})
        before = self.status()
        self.assertIn("add `was: VALUE`", self.run_head(expect=2).err)
        self.assertEqual(self.status(), before)
        self.run_head("--set", "space.y.was=b")
        self.assertIn("nothing left to do", self.run_head().err)
        self.assertEqual(
            self.of_trials("config"),
            [{"x": x} for x in (1, 2, 3, 4, 0.5)] + [{"x": x, "y": "a"} for x in (4, 3, 0.5)],
        )

    def test_an_old_trial_that_goes_on_is_given_what_it_had(self):
        self.stepper("x", space={"y": 1})
        self.run_head()
        self.stepper("x", steps=2, space={"y": 1} | span(0, 1, was=7))
        self.run_head()
        self.assertEqual(
            [(r["config"], r["metrics"]["loss"]) for r in self.results()], [({"y": 1}, 0), ({"y": 1}, 7)]
        )
        self.ratchet("trial", "repeat", self.dir, 0)
        self.assertEqual([self.best()["config"], self.trial(1)["config"]], [{"y": 1, "x": 7}] * 2)

    def test_a_parameter_that_no_old_trial_would_have_needs_no_was(self):
        self.stepper(
            "x", search="grid", trials=None, space={"kind": {"type": "choice", "values": ["a", "b"]}}
        )
        self.run_head()
        depth = {"type": "int", "low": 1, "high": 2, "when": {"kind": "c"}}
        self.run_head("--set", "space.kind.values=[a, b, c]", "--set", f"space.depth={json.dumps(depth)}")
        self.assertEqual(self.of_trials("config")[2:], [{"kind": "c", "depth": 1}, {"kind": "c", "depth": 2}])

    def test_a_change_with_no_meaning_names_the_choices(self):
        self.stepper("x", trials=2, space=X | {"y": 1})
        self.run_head()
        before = self.status()
        for change, advice in [
            ("mode=max", "learn_from"),
            ("metric=other", "--fresh"),
            ("space.y=", "constant"),
        ]:
            self.assertIn(advice, self.run_head("--set", change, expect=2).err)
        self.assertEqual(self.status(), before)

    def test_another_scheduler_strands_no_paused_trial(self):
        self.stepper("x + 1 / n", trials=8, steps=4, scheduler=PROMOTE)
        self.run_head()
        self.assertIn("paused", self.of_trials("state"))
        self.run_head("--set", "scheduler=fifo", "--set", "search=tpe")
        self.assertEqual(self.of_trials("state"), ["completed"] * 8)
        self.assertEqual(len(self.results()), 32)

    def test_a_new_scheduler_judges_by_the_old_results(self):
        self.stepper("x + 1 / n", trials=8, steps=4)
        self.run_head()
        self.run_head(
            "--set", "scheduler=asha", "--set", "search.first=[{x: 0.99}]", "--set", "num_samples=9"
        )
        self.assertEqual([self.trial(8)[field] for field in ("state", "iteration")], ["early_stopped", 1])

    def test_new_limits_judge_every_old_result(self):
        self.stepper(
            "x + 1 / n", trials=8, steps=3, more="{'size': n - x}", scheduler=PROMOTE, search="bayes"
        )
        self.run_head("--set", "checkpoint={every: 1, keep: 3}")
        for limit, trials in [(0.6, 10), (1.9, 12), (None, 12)]:
            self.run_head(
                "--set",
                f"require={{size: {{at_most: {limit}}}}}" if limit else "require=",
                "--set",
                f"num_samples={trials}",
            )
            within = [r["metrics"]["loss"] for r in self.results() if r["metrics"]["size"] <= (limit or 9)]
            best = self.best()
            self.assertEqual((best.get("unsaved") or best)["value"], min(within))
            self.assertEqual(
                min(value for value in self.of_trials("value") if value is not None), min(within)
            )


class Sources(StepperCase):
    def source(self, name, loss, **settings):
        self.stepper(loss, trials=24, **settings)
        self.ratchet("run", self.file, "--dir", self.project / name, "--workers", 2)
        return self.project / name

    def test_a_source_guides_is_only_read_and_may_then_go(self):
        other = {"metric": "score", "mode": "max", "more": "{'score': 900 - 500 * abs(x - 0.8)}"}
        source = self.source("old", "0", space=span(0.5, 1) | {"theirs": X["x"]}, **other)
        before = digest(source)
        self.stepper(
            "abs(x - 0.8)", trials=3, search="tpe", space=span(-5, 5) | {"ours": X["x"]}, learn_from=["old"]
        )
        self.run_head()
        self.assertEqual(digest(source), before)
        self.assertLess(self.best()["value"], 0.1)
        shutil.rmtree(source)
        self.run_head("--set", "num_samples=8")
        self.assertEqual(len(self.status()["trials"]), 8)
        self.assertLess(min(self.of_trials("value")[3:]), 0.3)

    def test_a_misleading_source_is_overcome(self):
        self.source("old", "-(x - 0.3) ** 2")
        self.stepper("(x - 0.3) ** 2", trials=16, search="bayes", learn_from="old")
        self.run_head()
        self.assertLess(self.best()["value"], 0.001)

    def test_a_wrong_source_is_refused_before_anything_is_made(self):
        self.source("old", "0", space={"y": X["x"]})
        for name, cause in [("old", "none of this experiment's parameters"), ("missing", "no such folder")]:
            self.stepper("x", learn_from=[name])
            self.assertIn(cause, self.run_head(expect=2).err)
            self.assertFalse(self.dir.exists())
            self.assertIn(cause, self.ratchet("validate", self.file, expect=None).err)

    def test_experiments_and_trials_side_by_side(self):
        source = self.source("old", "x")
        self.stepper("x + 1", trials=2, steps=2, space=X | {"note": "=1+1"})
        self.run_head()
        old, new = json.loads(self.ratchet("compare", source, self.dir, "--json").out)["experiments"]
        self.assertEqual([(one["trials"], one["iterations"]) for one in (old, new)], [(24, 24), (2, 4)])
        self.assertEqual(new["best"]["config"], self.best()["config"])
        self.assertRegex(self.ratchet("compare", source, self.dir).out, r"trials +24 +2")
        self.ratchet("compare", source, self.root / "missing", expect=2)

        text = self.ratchet("results", self.dir, "--per", "trial", "--format", "csv").out
        rows = [
            (row["state"], float(row["value"]), row["config/note"])
            for row in csv.DictReader(io.StringIO(text))
        ]
        self.assertEqual(rows, [("completed", value, "'=1+1") for value in self.of_trials("value")])
        rows = json.loads(self.ratchet("results", self.dir, "--per", "trial", "--json").out)
        self.assertEqual([row["config"] for row in rows], self.of_trials("config"))


if __name__ == "__main__":
    main()

"""`scheduler: auto`, with real trainables and on small tables."""

import random
import sys

from harness import X, Case, main
from stepper_case import StepperCase

SCRIPT = """
import os, pathlib, sys
x, saves = float(sys.argv[1]), sys.argv[2] == "saves"
state = pathlib.Path(os.environ["RATCHET_CHECKPOINT_DIR"], "epoch")
for epoch in range(int(state.read_text()) + 1 if state.exists() else 1, 13):
    if saves:
        state.write_text(str(epoch))
    os.system(f"ratchet report loss={x + 1 / epoch}")
"""


class AutoCase(Case):
    def lengths(self, state=None):
        return sorted(t["iteration"] for t in self.status()["trials"] if state in (None, t["state"]))


class Widening(StepperCase):
    def test_a_late_leader_is_trained_to_its_end_whatever_the_objectives_and_limits(self):
        limit = {"require": {"size": {"at_most": 1000}}}
        two = {"metric": None, "mode": None, "objectives": {"loss": "min", "size": "min"}}
        for settings in (limit, two, limit | two):
            with self.subTest(settings):
                self.stepper(
                    "1 / n - x", 7, 9, more="{'size': x}", scheduler="auto", max_concurrent=1, **settings
                )
                self.run_head("--fresh")
                self.run_head("--set", "num_samples=13", "--set", "space.x.high=4")
                leader = max(self.status()["trials"], key=lambda trial: trial["config"]["x"])
                self.assertGreater(leader["config"]["x"], 1)
                self.assertEqual((leader["state"], self.best()["trial"]), ("completed", leader["id"]))


class Real(AutoCase):
    def test_a_budget_ends_with_its_leader_trained_through_a_killed_head(self):
        self.write(steps=20, scheduler="auto", space=X, num_samples=None, budget={"iterations": 100})
        held = self.probe.cue("hold", step=5)
        head = self.start_head(workers=3)
        held.reached()
        head.kill()
        held.remove()
        said = self.run_head(workers=3).err
        self.assertIn("auto compares trials at iterations 1, 3 and 7, and pauses", said)
        trials = self.assert_sound()["trials"]
        self.assertEqual(sum(self.lengths()), 100)
        nearest = min(abs(t["config"]["x"] - 0.3) for t in trials if t["iteration"] > 1)
        self.assertEqual(
            (self.best()["state"], abs(self.best()["config"]["x"] - 0.3)), ("completed", nearest)
        )
        self.assertIn("paused it at iteration", [t for t in trials if t["state"] == "paused"][0]["reason"])

    def test_a_leader_that_fails_is_replaced(self):
        self.write(steps=20, scheduler="auto", space=X, num_samples=9, max_failures=0)
        self.probe.cue("once", "throw", step=15)
        self.run_head(workers=2)
        self.assertEqual((self.lengths("failed"), self.lengths("completed")), ([14], [20]))

    def test_a_time_budget_ends_with_its_leader_trained(self):
        curves = self.root / "curves.csv"
        rows = [f"{row / 99}," + ",".join(str(row + 1 / i) for i in range(1, 51)) for row in range(100)]
        curves.write_text("\n".join(["x," + ",".join(map(str, range(1, 51))), *rows]))
        self.write(steps=50, scheduler="auto", space=X, num_samples=None, budget={"time": 80})
        for workers in (1, 4, 64):
            self.ratchet(
                "simulate", self.file, "--curves", curves, "--dir", self.dir, "--fresh", "--workers", workers
            )
            self.assertIn(50, self.lengths("completed"))
            self.assertGreater(sum(self.lengths()), 0.9 * 80 * workers)

    def test_without_checkpoints_it_stops_trials(self):
        self.write(steps=20, scheduler="auto", space=X, num_samples=20, checkpoint={"every": "never"})
        self.assertIn("stops those that do not lead, since they do not save", self.run_head().err)
        self.assertEqual({t["state"] for t in self.assert_sound()["trials"]}, {"completed", "early_stopped"})
        self.assertEqual(self.best()["state"], "completed")

    def test_a_script_of_unknown_length_whether_it_saves_or_not(self):
        self.file.with_name("train.py").write_text(SCRIPT)
        for habit in ("saves", "forgets"):
            self.dir = self.root / habit
            command = f"{sys.executable} train.py {{x}} {habit}"
            self.write(trainable=None, command=command, stop=None, scheduler="auto", space=X, num_samples=12)
            said = self.run_head(workers=2).err
            self.assertEqual("since they do not save" in said, habit == "forgets")
            self.assertEqual((self.best()["state"], self.best()["iteration"]), ("completed", 12))
            self.assertLess(sum(self.lengths()), 100)

    def test_a_small_budget_has_room_for_a_leader_after_the_trial_that_shows_the_length(self):
        self.file.with_name("train.py").write_text(SCRIPT)
        script = {"trainable": None, "command": f"{sys.executable} train.py {{x}} saves", "stop": None}
        self.write(scheduler="auto", space=X, num_samples=None, budget={"iterations": 32}, **script)
        self.run_head(workers=3)
        self.assertEqual(self.lengths("completed"), [12, 12])

    def test_a_script_that_ends_long_before_its_stop_frees_the_budget_for_leaders(self):
        self.file.with_name("train.py").write_text(SCRIPT)
        script = {"trainable": None, "command": f"{sys.executable} train.py {{x}} saves"}
        self.write(steps=60, scheduler="auto", space=X, num_samples=None, budget={"iterations": 90}, **script)
        self.run_head(workers=2)
        self.assertGreater(sum(length for length in self.lengths() if length > 1), 45)

    def test_a_script_that_saves_seldom_has_its_leader_finished(self):
        self.file.with_name("train.py").write_text(SCRIPT.replace("if saves:", "if epoch % 4 == 0:"))
        script = {"trainable": None, "command": f"{sys.executable} train.py {{x}} saves", "search": "sobol"}
        self.write(steps=12, scheduler="auto", space=X, num_samples=None, budget={"iterations": 60}, **script)
        self.run_head()
        self.assertEqual(self.best()["state"], "completed")
        self.assertLess(self.best()["config"]["x"], 0.1)

    def test_a_seed_fixes_the_search_of_one_worker(self):
        self.write(
            steps=20, scheduler="auto", search="bayes", space=X, num_samples=None, budget={"iterations": 90}
        )
        runs = []
        for _ in range(2):
            self.run_head("--fresh")
            runs.append([(t["config"], t["iteration"]) for t in self.status()["trials"]])
        self.assertEqual(*runs)

    def test_repeats_and_limits_have_their_share(self):
        self.write(
            steps=10, scheduler="auto", space=X, num_samples=None, budget={"iterations": 120}, repeats=3
        )
        self.run_head(workers=2)
        self.assertGreaterEqual(
            sum(t["repeat_of"] is not None for t in self.status()["trials"] if t["iteration"] == 10), 2
        )
        self.write(steps=10, scheduler="auto", space=X, num_samples=20, require={"loss": {"at_least": 0.15}})
        self.run_head("--fresh", workers=2)
        self.assertGreaterEqual(self.best()["value"], 0.15)

    def test_a_file_without_a_scheduler_hears_what_auto_could_save(self):
        for scheduler, times in ((None, 1), ("fifo", 0)):
            self.write(steps=10, space=X, num_samples=8, scheduler=scheduler)
            self.assertEqual(
                self.run_head("--fresh", workers=2).err.count("`scheduler: auto` would save"), times
            )
            self.assert_completed(8, 10)


class Tables(AutoCase):
    def simulate(self, header, rows, **settings):
        curves = self.root / "curves.csv"
        curves.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
        self.write(stop=None, **{"scheduler": "auto", "num_samples": None} | settings)
        return self.ratchet("simulate", self.file, "--curves", curves, "--dir", self.dir, "--workers", 4)

    def test_early_values_that_are_noise_judge_no_trial(self):
        dice = random.Random(1)
        rows = [
            [x / 300] + [dice.random() if i < 6 else x / 300 - i for i in range(1, 51)] for x in range(300)
        ]
        said = self.simulate(["x", *range(1, 51)], rows, space=X, budget={"iterations": 600})
        self.assertIn("earlier values have proved to be noise", said.err)
        self.assertLess(self.best()["config"]["x"], 0.1)

    def test_a_choice_is_read_in_any_case_and_a_strange_one_is_named(self):
        space = {"optimiser": {"type": "choice", "values": ["sgd", "adam"]}}
        rows = [["Lion", 3], ["Adam", 1], ["SGD", 2]]
        said = self.simulate(["optimiser", 1], rows, space=space, search="grid").err
        self.assertIn("some curves have `Lion` for `optimiser`", said)
        values = {t["config"]["optimiser"]: t["value"] for t in self.status()["trials"]}
        self.assertEqual(values, {"sgd": 2, "adam": 1})


if __name__ == "__main__":
    main()

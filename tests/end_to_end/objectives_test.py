"""Several objectives, limits, rules, repeats and patience."""

import csv
import io
import json
import signal
import statistics
from pathlib import Path

from harness import main
from processes import send
from stepper_case import StepperCase

BOTH = {"metric": None, "mode": None, "objectives": {"loss": "min", "size": "min"}}
AT_MOST_5 = {"size": {"at_most": 5}}
NOISY = "x + random.Random(self.seed()).gauss(0, 0.2) + 1 / n"


def grid(*values):
    return {"space": {"x": {"type": "choice", "values": list(values)}}, "search": "grid"}


def pair(values):
    return values["loss"], values["size"]


class Fronts(StepperCase):
    def assert_true_front(self):
        points = {pair(result["metrics"]) for result in self.results() if "size" in result["metrics"]}
        true = [
            p for p in sorted(points) if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)
        ]
        front = self.best()["front"]
        self.assertEqual([pair(member["values"]) for member in front], true)
        for member in front:
            self.assertEqual(Path(member["checkpoint"], "n").read_text().strip(), str(member["iteration"]))
        return front

    def test_every_member_has_its_model_through_slow_saves_kills_and_keep_trials(self):
        may_go = "lambda: time.sleep(0.01) or self.trial_id() < 6 or os.path.exists('go')"
        loss = f"any(iter({may_go}, True)) or (n - 9) ** 2 / 50 + x"
        settings = BOTH | {
            "checkpoint": {"keep_trials": 1},
            "scheduler": {"type": "asha", "reduction_factor": 2},
        }
        self.stepper(loss, 12, 16, 0.03, "{'size': n * (1.1 - x)}", **settings)
        head = self.start_head(workers=2)
        self.wait_for_status(lambda status: len(status["trials"]) > 2, "some trials")
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.wait_for_status(lambda status: len(status["trials"]) > 5, "more trials")
        send([head.pid], signal.SIGKILL)
        head.wait(-signal.SIGKILL)
        (self.project / "go").touch()
        self.run_head(workers=2)
        front = self.assert_true_front()
        self.assertGreater(len(front), len({member["trial"] for member in front}))

    def test_a_script_keeps_the_model_of_every_member(self):
        (self.file.parent / "train.sh").write_text(
            'for n in 1 2 3 4 5 6; do echo $n > "$1/n"; '
            'echo "size=$((n * $2)) loss=$((60 / n / $2))"; sleep 0.05; done'
        )
        patterns = {"loss": r"loss=(\d+)", "size": r"size=(\d+)"}
        self.write(
            6,
            trainable=None,
            command="sh train.sh {checkpoint_dir} {x}",
            metrics=patterns,
            checkpoint={"keep_trials": 1},
            num_samples=2,
            **BOTH,
            **grid(1, 7),
        )
        self.run_head()
        self.assertEqual(len(self.assert_true_front()), 10)

    def test_best_picks_and_copies_from_the_front_and_every_output_shows_it(self):
        self.stepper("10 - x - n / 10", 4, 2, more="{'size': abs(x - 2) + 1}", **BOTH, **grid(1, 2, 3, 4))
        self.assertIn("The front", self.run_head().out)
        self.assertEqual([member["trial"] for member in self.assert_true_front()], [3, 2, 1])
        self.assertEqual(self.best("--where", "size <= 2 and x != 3")["trial"], 1)
        self.assertEqual(self.best("--trial", 0)["values"], {"loss": 8.8, "size": 2})
        self.assertEqual(
            [one["trial"] for one in self.best("--top", 2, "--out", self.root / "top")["top"]], [3, 2]
        )
        self.assertEqual(json.loads((self.root / "top/trial-2/config.json").read_text()), {"x": 3})
        self.assertEqual((self.root / "top/trial-3/n").read_text(), "2")
        self.assertIn("no result meets", self.ratchet("best", self.dir, "--where", "size < 0", expect=1).err)
        self.assertIn("column 1", self.ratchet("best", self.dir, "--where", "sise < 1", expect=2).err)
        self.assertIn("no trial 9", self.ratchet("best", self.dir, "--trial", 9, expect=2).err)
        self.assertEqual(self.of_trials("on_front"), [False, True, True, True])
        rows = csv.DictReader(io.StringIO(self.ratchet("results", self.dir, "--format", "csv").out))
        marked = {(row["trial"], row["iteration"]) for row in rows if row["on_front"] == "true"}
        self.assertEqual(marked, {("1", "2"), ("2", "2"), ("3", "2")})
        self.assertEqual(sum(result["on_front"] for result in self.results()), 3)


class Limits(StepperCase):
    def test_a_result_outside_a_limit_or_without_its_metric_is_never_best(self):
        self.stepper(
            "-x * n", 3, 9, 0.03, "{'size': x * n} if x < 3 else {}", require=AT_MOST_5, **grid(1, 2, 3)
        )
        self.run_head()
        best = self.best()
        self.assertEqual((best["trial"], best["values"], best["unsaved"]), (0, {"loss": -5, "size": 5}, None))
        self.assertEqual(Path(best["checkpoint"], "n").read_text(), "5")
        self.assertEqual(self.of_trials("state"), ["completed"] * 3)
        self.assertEqual(self.of_trials("within_limits"), [True, True, False])

    def test_with_none_within_best_shows_the_nearest_and_fails(self):
        self.stepper("-x", 3, 2, more="{'size': 5 + x}", require=AT_MOST_5, **grid(2, 1, 3))
        self.assertIn("no result is within the limits", self.run_head(expect=1).err)
        self.assertRegex(
            self.ratchet("best", self.dir, expect=1).err, "nearest is trial 1.*size 6; size must be at most 5"
        )

    def test_a_script_may_measure_its_limit_after_its_last_result(self):
        loop = "for n in 1 2 3; do echo $n > {checkpoint_dir}/n; ratchet report loss=-$((n * {x})); done"
        self.write(
            3,
            trainable=None,
            command=loop + "; ratchet report size={x}",
            require=AT_MOST_5,
            num_samples=3,
            **grid(1, 4, 9),
        )
        self.run_head()
        best = self.best()
        self.assertEqual((best["values"], best["checkpoint_iteration"]), ({"loss": -12, "size": 4}, 3))

    def test_a_limit_that_is_measured_at_the_end_is_not_starved_by_better_trials_outside_it(self):
        schedulers = [{"type": "asha", "variant": variant} for variant in ("stop", "promote")] + ["median"]
        for scheduler in schedulers:
            settings = {"scheduler": scheduler, "require": AT_MOST_5, **grid(*range(12, -8, -1))}
            self.stepper("-x - n / 100", 20, 9, more="{'size': x} if n == 9 else {}", **settings)
            self.run_head("--fresh")
            self.assertEqual(self.best()["values"], {"loss": -5.09, "size": 5})
            self.assertLess(len(self.results()), 20 * 9)

    def test_run_and_best_tell_of_better_results_that_lack_the_metric(self):
        self.stepper("-n", steps=4, more="{'size': 1} if n == 1 else {}", require=AT_MOST_5)
        run = self.run_head()
        self.assertIn("but not `size`", run.out + run.err)
        self.assertIn("that result lacks size", self.ratchet("best", self.dir).out)

    def test_patience_waits_for_a_limit_to_be_measured(self):
        settings = {"require": AT_MOST_5, "patience": {"iterations": 2}}
        self.stepper("n", steps=20, more="{'size': 1} if n == 6 else {}", **settings)
        self.run_head()
        self.assertEqual((self.best()["iteration"], self.trial()["iteration"]), (6, 8))

    def test_ratchets_own_metrics_can_have_a_limit(self):
        self.stepper("-n", steps=9, require={"training_iteration": {"at_least": 2, "at_most": 4}})
        self.run_head()
        self.assertEqual(self.best()["iteration"], 4)


class Rules(StepperCase):
    def test_broken_configs_cost_no_sample_and_a_mistake_has_its_place(self):
        self.stepper("x", 12, where=["x > 0.999"], search="bayes")
        self.run_head()
        self.assertEqual([config["x"] > 0.999 for config in self.of_trials("config")], [True] * 12)
        file = self.file.with_name("typo.yaml")
        file.write_text("space: {x: {type: float, low: 0, high: 1}}\nwhere:\n  - x > 0\n  - 'x < yy'\n")
        self.assertIn("typo.yaml:4:10: where.1 has `yy`", self.ratchet("run", file, expect=2).err)


class Repeats(StepperCase):
    def runs_by_config(self):
        runs = {}
        for trial in self.status()["trials"]:
            runs.setdefault(trial["id"] if trial["repeat_of"] is None else trial["repeat_of"], []).append(
                trial
            )
        return runs

    def test_best_is_the_config_with_the_best_mean_and_keeps_a_model(self):
        self.stepper(NOISY, 6, 2, repeats=3, checkpoint={"keep_trials": 1})
        self.run_head(workers=3)
        runs = self.runs_by_config()
        self.assertEqual([len({trial["seed"] for trial in own}) for own in runs.values()], [3] * 6)
        values = min(([trial["value"] for trial in own] for own in runs.values()), key=statistics.fmean)
        best = self.best()
        self.assertAlmostEqual(best["value"], statistics.fmean(values))
        self.assertAlmostEqual(best["standard_error"], statistics.stdev(values) / 3**0.5)
        self.assertEqual((best["runs"], best["checkpoint_value"]), (3, min(values)))
        self.assertEqual(sum(saved is not None for saved in self.of_trials("checkpoint_iteration")), 3)

    def test_the_winner_and_the_front_keep_their_models_while_their_places_move(self):
        more = "{'size': 1 - x + random.Random(-self.seed()).gauss(0, 0.2)}"
        for seed in range(4):
            for settings in ({"repeats": "auto"}, {"repeats": "auto", **BOTH}, {"repeats": 3, **BOTH}):
                self.stepper(NOISY, 20, more=more, checkpoint={"keep_trials": 1}, **settings)
                self.run_head("--fresh", "--set", f"seed={seed}", workers=2)
                best = self.best()
                self.assertIsNone(best["unsaved"])
                self.assertTrue(all(Path(one["checkpoint"], "n").exists() for one in [best, *best["front"]]))
                kept = list(Path(self.dir).rglob("n"))
                self.assertEqual(len(kept), sum(member["runs"] for member in best["front"]))

    def test_under_asha_only_configs_that_complete_are_repeated_and_to_the_end(self):
        for variant in ("stop", "promote"):
            scheduler = {"type": "asha", "reduction_factor": 3, "variant": variant}
            self.stepper(NOISY, 18, 9, repeats="auto", scheduler=scheduler)
            self.run_head("--fresh", workers=2)
            repeated = [own for own in self.runs_by_config().values() if len(own) > 1]
            self.assertEqual({trial["iteration"] for own in repeated for trial in own}, {9})
            self.assertLessEqual(len(self.status()["trials"]), 27)

    def test_a_budget_counts_repeats_and_a_deterministic_trainable_gets_few(self):
        for loss, least, most in ((NOISY, 12, 30), ("x", 3, 3)):
            self.stepper(loss, None, repeats="auto", budget={"iterations": 60})
            self.run_head("--fresh")
            self.assertEqual(len(self.results()), 60)
            self.assertTrue(least <= 60 - len(self.runs_by_config()) <= most)


class Patience(StepperCase):
    def test_a_trial_ends_so_many_iterations_after_its_last_gain_however_it_is_disturbed(self):
        self.stepper(
            "time.sleep(0.03) or abs(n - 5)", steps=500, patience={"iterations": 40}, checkpoint={"every": 7}
        )
        head = self.start_head()
        self.wait_for_status(
            lambda status: status["trials"] and status["trials"][0]["iteration"] > 8, "steps"
        )
        send([head.pid], signal.SIGKILL)
        head.wait(-signal.SIGKILL)
        self.run_head()
        self.assertEqual((self.trial()["iteration"], self.trial()["state"]), (45, "completed"))
        self.assertIn("no gain since iteration 5", self.trial()["reason"])

    def test_the_experiment_ends_so_many_trials_after_its_last_gain_across_runs(self):
        settings = {"patience": {"trials": 3}, **grid(5, 6, 2, 3, 4, 7, 1, 0)}
        for samples, trials in ((4, 4), (8, 6), (8, 6)):
            self.stepper("x", samples, **settings)
            self.run_head()
            self.assertEqual(len(self.status()["trials"]), trials)
        self.run_head("--set", "patience.trials=4")
        self.assertEqual(self.best()["value"], 0)


if __name__ == "__main__":
    main()

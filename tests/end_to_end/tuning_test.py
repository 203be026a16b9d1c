"""Searchers and schedulers, through a whole run."""

import json

from harness import X, Case, ends, main
from processes import wait_for


class Tuning(Case):
    def test_bayes_and_asha_find_the_optimum_and_stop_the_losers(self):
        scheduler = {"type": "asha", "grace_period": 8, "reduction_factor": 2}
        self.write(
            500, num_samples=20, space=X, search="bayes", scheduler=scheduler, checkpoint={"every": 50}
        )
        self.run_head(workers=2)
        trials = self.assert_sound()["trials"]
        stopped = {trial["iteration"] for trial in trials if trial["state"] == "early_stopped"}
        self.assertTrue(stopped and stopped <= {8, 16, 32, 64, 128, 256}, stopped)
        best = self.best()
        self.assertEqual((len(trials), best["iteration"], best["checkpoint_iteration"]), (20, 500, 500))
        self.assertAlmostEqual(best["config"]["x"], 0.3, delta=0.05)
        for trial in trials:
            self.assertEqual(self.probe.steps(trial["id"]), list(range(1, trial["iteration"] + 1)))

    def test_fault_asha_with_max_t_243_and_factor_3(self):
        scheduler = {"type": "asha", "max_t": 243, "reduction_factor": 3}
        self.write(num_samples=6, stop=None, scheduler=scheduler, checkpoint={"every": 100})
        for trial, rung in enumerate((1, 3, 9, 27, 81), start=1):
            self.probe.cue("report loss 5", trial=trial, step=rung)
        self.run_head()
        self.assertEqual(
            [trial["iteration"] for trial in self.assert_sound()["trials"]], [243, 1, 3, 9, 27, 81]
        )

    def test_a_trial_ends_by_its_objective_by_another_metric_or_by_done(self):
        self.write(num_samples=3, stop={"loss": -1, "residual": {"at_most": 1e-8}}, checkpoint={"every": 100})
        for trial, report in enumerate(("loss -1", "residual 0", "done 1")):
            self.probe.cue(f"report {report}", trial=trial, step=5)
        self.run_head()
        self.assert_completed(3, 5)
        self.assertEqual(len(self.probe.ledger("step")), 15)

    def test_fault_the_objective_is_nan_infinite_or_2e19(self):
        self.write(2, num_samples=14, space=X, search="bayes")
        for trial, value in enumerate(("nan", "inf", "-inf", "2e19", "-2e19")):
            self.probe.cue(f"report loss {value}", trial=trial)
        self.run_head()
        self.assertEqual([trial["value"] for trial in self.assert_completed(14, 2)["trials"][:5]], [None] * 5)
        self.assertGreaterEqual(self.best()["trial"], 5)

    def test_fault_a_small_integer_space_or_grid_is_smaller_than_num_samples(self):
        for search in ("bayes", "grid"):
            self.write(1, num_samples=50, space={"n": {"type": "int", "low": 1, "high": 10, "step": 3}})
            self.run_head("--fresh", "--set", f"search={search}", workers=2)
            self.assertEqual(sorted(trial["config"]["n"] for trial in self.status()["trials"]), [1, 4, 7, 10])

    def test_fault_part_of_the_space_always_crashes(self):
        self.write(1, num_samples=30, space=X | {"bad_above": 0.5, "bad": "infeasible"}, search="bayes")
        self.run_head("--set", "max_concurrent=1")  # so that no config is chosen in advance
        failed = [trial["state"] == "failed" for trial in self.status()["trials"]]
        self.assertTrue(any(failed))
        self.assertLessEqual(sum(failed[15:]), 3)

    def test_many_trials_that_are_shorter_than_a_sync(self):
        self.write(1, num_samples=300, space=X, checkpoint={"every": "never"})
        status = json.loads(self.run_head("--json", workers=2).out)
        self.assert_completed(300, 1)
        self.assertEqual([ends(trial) for trial in status["trials"]], [["finished"]] * 300)
        self.assertEqual(len(self.probe.ledger("step")), 300)


class Pausing(Case):
    STEPS = 16

    def survive_kills(self, scheduler, samples):
        """Kills four workers and two heads. No trial may take its last step until that is over."""
        space = X | {"step_ms": 10, "checkpoint_bytes": 300_000}
        self.write(self.STEPS, num_samples=samples, space=space, scheduler=scheduler, max_failures=0)
        last = self.probe.cue("hold", step=self.STEPS)
        head = self.start_head(workers=2)
        for turn in range(1, 7):
            wait_for(lambda: len(self.probe.ledger("step")) >= 6 * turn or last.takers(), "some more steps")
            if turn % 3 == 0:
                head.kill()
                head = self.start_head(workers=2)
            else:
                self.ratchet("kill-random-node", self.dir, "--hard", "--wait", "2m")
        last.remove()
        head.wait()
        self.assert_no_orphans()
        trials = self.assert_sound()["trials"]
        self.assertEqual({trial["failures"] for trial in trials}, {0})
        self.assertEqual(self.best()["iteration"], self.STEPS)
        return trials

    def test_one_history_when_promote_is_killed(self):
        trials = self.survive_kills({"type": "asha", "variant": "promote", "reduction_factor": 2}, 16)
        self.assertTrue([trial for trial in trials if "paused" in ends(trial)[:-1]])
        self.assertLessEqual({trial["iteration"] for trial in trials}, {1, 2, 4, 8, 16})
        best = min(trials, key=lambda trial: abs(trial["config"]["x"] - 0.3))
        self.assertEqual(best["state"], "completed")
        text = self.ratchet("status", self.dir).out
        self.assertIn("Unfinished trials", text)
        self.assertNotIn("Live trials", text)

    def test_one_history_when_pbt_is_killed(self):
        trials = self.survive_kills({"type": "pbt", "perturbation_interval": 2}, 4)
        clones = [trial for trial in trials if trial["parent"] is not None]
        self.assertTrue([clone for clone in clones if clone["attempts"][0]["from_iteration"] > 0])
        self.assertEqual([trial["state"] for trial in trials].count("completed"), 4)

    def test_schedulers_that_pause_are_refused_without_checkpoints(self):
        for scheduler in ("pbt", {"type": "asha", "variant": "promote"}):
            self.write(num_samples=4, space=X, scheduler=scheduler, checkpoint={"every": "never"})
            self.assertIn("checkpoint", self.run_head(expect=2).err)


if __name__ == "__main__":
    main()

"""`ratchet set`, `ratchet trial` and `ratchet cancel`, with a head and without one."""

import json
import signal

from harness import X, Case, ends, main
from processes import wait_for


class Steering(Case):
    def order(self, action, *words, **options):
        return self.ratchet("trial", action, self.dir, *words, **options)

    def states(self):
        return [(trial["state"], trial["iteration"]) for trial in self.status()["trials"]]

    def start_held(self, action="hold", workers=2, **settings):
        """Starts a head whose trials wait in their third step."""
        self.write(**{"num_samples": 2, "space": X} | settings)
        cue = self.probe.cue(action, step=3)
        head = self.start_head(workers=workers)
        cue.reached(workers)
        return head, cue

    def test_set_disturbs_no_running_trial(self):
        head, cue = self.start_held()
        changes = [
            "num_samples=5",
            "space.x={type: float, low: 2, high: 3}",
            "search=sobol",
            "max_concurrent=1",
        ]
        self.assertIn("num_samples is `5`, but was `2`", self.ratchet("set", self.dir, *changes).out)
        cue.remove()
        head.wait(0)
        trials = self.assert_completed(5, 6)["trials"]
        self.assertEqual([ends(trial) for trial in trials], [["finished"]] * 5)
        self.assertEqual([trial["config"]["x"] >= 2 for trial in trials], [False] * 2 + [True] * 3)

    def test_running_trials_follow_a_new_stop_and_new_limits(self):
        head, cue = self.start_held("await_notice", scheduler={"type": "asha", "grace_period": 6})
        self.ratchet("set", self.dir, "stop.training_iteration=9", "scheduler=fifo")
        setter = self.start("set", self.dir, "require.loss.at_least=0.2")
        cue.remove()
        setter.wait(0)
        head.wait(0)
        self.assert_completed(2, 9)
        self.assertEqual(self.best()["value"] >= 0.2, True)

    def test_a_set_lasts_until_the_file_says_something_new(self):
        self.write(1, num_samples=1, space=X)
        self.run_head()
        self.ratchet("set", self.dir, "num_samples=2", "stop.training_iteration=2")
        self.assertIn("still in force", self.run_head().err)
        self.assert_completed(2, 2)
        self.write(1, num_samples=3, space=X)
        self.run_head()
        self.assert_completed(3, 2)

    def test_only_a_new_flag_overrules_a_set(self):
        self.write(1, space=X)
        self.run_head("--set", "max_failures=5")
        self.ratchet("set", self.dir, "max_failures=6", "num_samples=3", "scheduler=asha")
        self.ratchet(
            "set", self.dir, "scheduler.reduction_factor=2", "space.y={type: int, low: 0, high: 1, was: 0}"
        )
        self.write(1, space=X, scheduler="median")
        for _ in range(2):
            self.run_head("--set", "max_failures=5", "--set", "num_samples=1", "--set", "space.y.high=4")
            settings = (self.dir / "experiment.yaml").read_text()
            for line in ("max_failures: 6", "num_samples: 1", "type: median", "low: 0, high: 4"):
                self.assertIn(line, settings)

    def test_a_run_checks_the_resources_that_were_set(self):
        self.write(1)
        self.run_head()
        self.ratchet("set", self.dir, "resources.cpu=9999")
        self.assertIn("9999 CPUs", self.run_head(workers=None, expect=2).err)
        self.run_head("--set", "resources.cpu=1", workers=None)

    def test_forgetting_the_best_forgets_all_its_runs(self):
        self.write(1, num_samples=2, space=X, repeats=2)
        self.run_head()
        config = self.best()["config"]
        self.order("forget", "best")
        self.run_head()
        self.assertEqual([t["forgotten"] for t in self.status()["trials"]].count(True), 2)
        self.assertNotEqual(self.best()["config"], config)

    def test_a_wrong_request_changes_nothing(self):
        head, cue = self.start_held()
        wrong = [
            (("set", self.dir, "num_samples=4", "metric=other"), "--fresh"),
            (("set", self.dir, "num_sample=4"), "num_samples"),
            (("set", self.dir, "space.y=[1]"), "was"),
            (("set", self.dir, "env.A=1"), "when a run starts"),
            (("trial", "add", self.dir, "x=5"), "must be"),
            (("trial", "add", self.dir, "y=1"), "y"),
            (("trial", "add", self.dir, "x="), "x"),
            (("trial", "stop", self.dir, "0-2"), "no trial 2"),
            (("trial", "stop", self.dir, "1-0"), "range"),
            (("trial", "extend", self.dir, 0, "--to", 0), "already"),
            (("trial", "extend", self.dir, 0, "--to", 5), "trial 0"),
            (("trial", "repeat", self.dir, 0, "--times", 10**9), "at most"),
        ]
        settings = (self.dir / "experiment.yaml").read_text()
        for _ in ("with a head", "without one"):
            for words, cause in wrong:
                self.assertIn(cause, self.ratchet(*words, expect=2).err)
            cue.remove()
            head.wait(0)
            self.assert_completed(2, 6)
        self.assertEqual((self.dir / "experiment.yaml").read_text(), settings)

    def test_stop_pause_resume_and_add_on_a_live_run(self):
        head, cue = self.start_held("await_notice", workers=3, num_samples=3)
        self.order("stop", 0)
        self.order("pause", 1)
        self.assertIn("stopped by the user", self.wait_for_trial(0, state="early_stopped")["reason"])
        self.wait_for_trial(1, state="paused", iteration=3, checkpoint_iteration=3)
        self.assertEqual(self.order("add", "x=0.3").out, "3\n")
        self.order("resume", "0-1")
        cue.remove()
        head.wait(0)
        self.assert_sound()
        self.assertEqual(self.states(), [("early_stopped", 3)] + [("completed", 6)] * 3)
        self.assertEqual(self.best()["trial"], 3)

    def test_no_population_waits_for_a_trial_that_a_user_has_paused(self):
        scheduler = {"type": "pbt", "perturbation_interval": 4}
        head, cue = self.start_held("await_notice", scheduler=scheduler)
        self.order("pause", 0)
        self.wait_for_trial(0, state="paused")
        cue.remove()
        head.wait(0)
        self.run_head()
        self.assertEqual(self.states(), [("paused", 3), ("completed", 6)])

    def test_what_was_acknowledged_survives_a_kill_and_is_done_once(self):
        head, cue = self.start_held()
        self.order("add", "x=0.5")
        self.order("repeat", 0, "--times", 2)
        self.order("pause", 1)
        self.ratchet("set", self.dir, "num_samples=3")
        head.signal(signal.SIGKILL)
        head.wait(None)
        cue.remove()
        self.run_head()
        trials = self.assert_sound()["trials"]
        self.assertEqual([t["state"] for t in trials], ["completed", "paused"] + ["completed"] * 4)
        self.assertEqual([t["repeat_of"] for t in trials], [None, None, None, 0, 0, None])
        self.assertEqual(len({t["seed"] for t in trials}), 6)

    def test_a_request_outlasts_a_head_that_dies_before_it_answers(self):
        head, cue = self.start_held()
        head.signal(signal.SIGSTOP)
        adder = self.start("trial", "add", self.dir, "x=0.5", "--json")
        head.signal(signal.SIGKILL)
        self.assertEqual(json.loads(adder.wait(0).out)["trial"], 2)
        self.assertEqual(len(self.states()), 3)

    def test_orders_for_a_folder_whose_head_was_killed(self):
        head, cue = self.start_held()
        self.wait_for_trial(0, checkpoint_iteration=2)
        head.signal(signal.SIGKILL)
        head.wait(None)
        self.order("stop", 0)
        self.assertEqual(self.states()[0], ("early_stopped", 2))
        self.assertIn("is cancelled", self.ratchet("cancel", self.dir).out)
        self.assertEqual([state for state, _ in self.states()], ["early_stopped", "cancelled"])
        cue.remove()
        self.order("extend", 0, "--to", 4)
        self.run_head()
        self.assert_sound()
        self.assertEqual(self.states(), [("early_stopped", 4), ("completed", 6)])
        self.assertIn("had ended already", self.ratchet("cancel", self.dir).out)

    def test_forget_and_extend(self):
        self.write(num_samples=4, space=X, checkpoint={"every": 1, "keep_trials": 2})
        self.run_head()
        first = self.best()
        self.order("forget", "best")
        self.assertNotEqual(self.best()["trial"], first["trial"])
        self.run_head("--set", "num_samples=12")
        self.order("forget", first["trial"], "--undo")
        self.assertEqual(self.best("--trial", first["trial"])["checkpoint"], first["checkpoint"])

        leader = self.best()["trial"]
        self.order("extend", "best", "--to", 9)
        self.run_head("--set", "num_samples=12")
        self.assert_sound()
        self.assertEqual(self.states(), [("completed", 9 if id == leader else 6) for id in range(12)])
        pruned = next(t["id"] for t in self.status()["trials"] if t["checkpoint_iteration"] is None)
        self.assertIn("no checkpoint", self.order("extend", pruned, "--to", 9, expect=2).err)

    def test_a_script_is_extended_past_its_stop(self):
        script = (
            'cd "$RATCHET_CHECKPOINT_DIR"; n=$(cat n 2>/dev/null || echo 0)\n'
            "while [ $n -lt 20 ]; do n=$((n + 1)); echo $n >n; ratchet report loss=$((100 - n)); done"
        )
        self.write(3, trainable=None, command=script, checkpoint=None, num_samples=2, space=X)
        self.run_head()
        self.order("extend", 1, "--to", 5)
        self.run_head()
        self.assertEqual(
            [r["metrics"]["loss"] for r in self.results() if r["trial"] == 1], [99, 98, 97, 96, 95]
        )
        self.assertEqual(self.states(), [("completed", 3), ("completed", 5)])

    def test_an_entry_of_a_lasting_head(self):
        pool = self.root / "pool"
        self.dir = pool / "tune"
        self.write(num_samples=1, space=X)
        cue = self.probe.cue("hold", step=3)
        head = self.start("head", "--dir", pool, "--workers", 1)
        wait_for(lambda: (pool / "join.json").exists(), "the head")
        self.ratchet("submit", self.file, "--head", pool)
        cue.reached()
        self.assertIn("name an entry", self.ratchet("set", pool, "num_samples=2", expect=2).err)
        self.ratchet("set", self.dir, "num_samples=2")
        self.order("add", "x=0.3")
        head.signal(signal.SIGKILL)
        head.wait(None)
        self.ratchet("cancel", pool, "tune")
        self.assertEqual(
            json.loads(self.ratchet("queue", pool, "--json").out)["entries"][0]["state"], "cancelled"
        )
        cue.remove()
        self.start("head", "--dir", pool, "--workers", 1)
        self.ratchet("submit", self.file, "--head", pool, "--wait")
        self.assert_completed(3, 6)
        self.order("add", "x=0.4")
        self.wait_for_trial(3, state="completed")


if __name__ == "__main__":
    main()

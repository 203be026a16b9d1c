"""`ratchet chaos`, on trainables and scripts with known flaws."""

import json
import signal
import sys
from pathlib import Path

from harness import X, Case, main
from processes import descendants, wait_for

TRAINABLE = Path(__file__).resolve().with_name("chaos_trainable.py")
PBT = {"type": "pbt", "perturbation_interval": 3, "quantile_fraction": 0.5}


class ChaosCommand(Case):
    def trainable(self, traits="", steps=12, **settings):
        program = {"trainable": [sys.executable, str(TRAINABLE)], "env": {"TRAITS": traits}}
        self.write(steps, **(program | {"space": X, "checkpoint": None} | settings))

    def script(self, traits="", folder="{checkpoint_dir}", **settings):
        command = f"{sys.executable} {TRAINABLE} {folder}"
        self.trainable(traits, **({"trainable": None, "command": command, "stop": None} | settings))

    def chaos(self, verdict, *words, faults=2):
        passed = verdict == "reproduced"
        before = self.files()
        words = ("chaos", self.file, "--json", "--seed", 7, "--faults", faults, *words)
        self.command = self.ratchet(*words, expect=0 if passed else 1)
        report = json.loads(self.command.out)
        self.assertEqual((report["passed"], report["verdict"], report["seed"]), (passed, verdict, 7))
        if passed:
            self.assertTrue(report["faults"] and report["results_compared"])
        self.assertEqual(descendants(), [])
        self.assertEqual(self.files(), before)
        return report

    def files(self):
        """All that is in the project, in TMPDIR and in the working folder."""
        paths = [*self.root.iterdir(), *self.file.parent.rglob("*"), *(self.root / "tmp").iterdir()]
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def test_a_sound_trainable_passes_with_its_timings(self):
        self.trainable("timed", steps=20, num_samples=2)
        report = self.chaos("reproduced", faults=3)
        self.assertGreater(report["restores"], 0)
        self.assertIn("when", report["ignored_metrics"])
        self.assertLessEqual(set(report["ignored_metrics"]), {"when", "elapsed"})
        for text in ("The seed is 7", "a notice", "a node kill", "a head kill", "undisturbed"):
            self.assertIn(text, self.command.err)

    def test_a_lossy_trainable_is_named_with_its_first_difference(self):
        self.trainable("loses_velocity timed")
        difference = self.chaos("state_lost")["difference"]
        self.assertEqual((difference["trial"], difference["metric"]), (0, "loss"))
        self.assertEqual(difference["iteration"], difference["restored_at"] + 1)
        self.assertGreater(difference["disturbed"], difference["undisturbed"])
        self.assertGreaterEqual(difference["fault"]["iteration"], difference["restored_at"])
        self.assertRegex(
            self.command.err,
            rf"trial 0 .* iteration {difference['iteration']}: `loss` is {difference['disturbed']} .* "
            rf"{difference['undisturbed']} .*\nBefore it came a (notice|node kill|head kill)",
        )

    def test_a_loss_that_shows_only_in_another_metric(self):
        self.trainable("loses_count")
        self.assertEqual(self.chaos("state_lost")["difference"]["metric"], "steps")

    def test_a_trainable_that_is_not_deterministic(self):
        self.trainable("unseeded")
        self.chaos("not_deterministic")
        self.assertIn("not deterministic", self.command.err)

    def test_a_trial_that_fails_only_under_faults(self):
        self.trainable("load_throws", max_failures=0)
        self.assertIn("cannot read the state", self.chaos("failed")["reason"])

    def test_trials_that_fail_anyway_are_no_difference(self):
        fates = {"fate": {"type": "choice", "values": ["sound", "crashes", "infeasible"]}}
        self.trainable(space=fates, search="grid", num_samples=3, max_failures=0)
        self.assertGreaterEqual(self.chaos("reproduced")["trials_compared"], 3)

    def test_trials_that_are_paused_or_stopped_early(self):
        for variant in ("promote", "stop"):
            scheduler = {"type": "asha", "variant": variant, "grace_period": 3, "reduction_factor": 2}
            self.trainable(num_samples=4, scheduler=scheduler)
            self.chaos("reproduced")

    def test_pbt_clones(self):
        self.trainable(steps=9, num_samples=4, max_concurrent=1, scheduler=PBT)
        report = self.chaos("reproduced")
        self.assertGreater(report["trials_compared"], 4)
        self.chaos("state_lost", "--set", "env.TRAITS=loses_velocity")

    def test_trainables_that_cannot_save(self):
        for traits in ("no_save", "function"):
            self.trainable(traits, num_samples=3)
            self.assertEqual(self.chaos("reproduced")["restores"], 0)

    def test_a_trial_that_is_over_at_once_is_still_restored(self):
        self.trainable("instant loses_velocity")
        self.chaos("state_lost")

    def test_a_script(self):
        self.script()
        self.assertGreater(self.chaos("reproduced")["restores"], 0)
        self.chaos("state_lost", "--set", "env.TRAITS=loses_velocity")

    def test_a_script_that_prints_under_pbt(self):
        patterns = {"loss": r"loss=(\S+)", "training_iteration": r"epoch (\d+)"}
        stop = {"training_iteration": 9}
        self.script("prints", metrics=patterns, num_samples=3, scheduler=PBT, stop=stop)
        self.chaos("reproduced", "--set", "checkpoint.keeps_config=true")

    def test_a_fixed_folder_and_exports_are_left_alone(self):
        (self.file.parent / "runs/out").mkdir(parents=True)
        (self.file.parent / "runs/out/state").write_text("the user's model")
        self.script(folder="runs/out", checkpoint={"dir": "runs/out"})
        self.chaos("reproduced")
        self.script(export={"/output": str(self.root / "exported")})
        self.chaos("reproduced")
        self.script(checkpoint={"dir": str(self.root / "elsewhere")})
        self.assertIn("checkpoint.dir", self.ratchet("chaos", self.file, expect=2).err)

    def test_it_never_passes_without_a_result_to_compare(self):
        self.write(trainable=None, command="true", metric=None, mode=None, stop=None, checkpoint=None)
        self.chaos("untested")
        self.ratchet("chaos", self.file, "--faults", 0, expect=2)

    def test_ctrl_c_leaves_nothing_behind(self):
        for traits, steps in (("hangs", 1_000_000), ("hangs_undisturbed", 12)):
            self.trainable(traits, steps)
            command = self.start("chaos", self.file, "--seed", 7, "--faults", 1)
            wait_for((self.file.parent / "hanging").exists, "the step that hangs")
            self.interrupt(command)
            command.wait(128 + signal.SIGINT)
            self.assertEqual((descendants(), list((self.root / "tmp").iterdir())), ([], []))
            (self.file.parent / "hanging").unlink()


if __name__ == "__main__":
    main()

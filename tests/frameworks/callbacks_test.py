"""Runs the callbacks, and the programs of docs/frameworks.md, with the real frameworks: ./dev frameworks"""

import json
import re
import shutil

from frameworks_test import ENV, HERE, PYTHON
from harness import ends, main
from processes import wait_for
from python_case import PACKAGE, PythonCase

PAGE = (HERE.parents[1] / "docs/frameworks.md").read_text()

# In each trial this notes every report, and holds the fourth back until there is a file `go`. With
# HELD_SAVE, it notes the saves between reports too, and holds that one back.
SITECUSTOMIZE = """
import os, time
if "RATCHET_SOCKET" in os.environ:
    import ratchet._script as script
    tell, outside = script._tell_runner, os.environ["OUTSIDE"]
    def held(line):
        if "is_only_save" in line and "HELD_SAVE" not in os.environ:
            return tell(line)
        if "is_only_save" in line:
            with open(outside + "/ledger", "a+") as ledger:
                print("save", file=ledger); ledger.seek(0)
                is_held = ledger.read().count("save") == int(os.environ["HELD_SAVE"])
            while is_held and not os.path.exists(outside + "/go"):
                time.sleep(0.01)
            return tell(line)
        with open(outside + "/ledger", "a") as ledger:
            print("report", script.iteration() + 1, file=ledger)
        while script.iteration() == 3 and not os.path.exists(outside + "/go"):
            time.sleep(0.01)
        tell(line)
    script._tell_runner = held
"""


class FrameworkCase(PythonCase):
    python = PYTHON

    def setUp(self):
        super().setUp()
        self.save("../site/sitecustomize.py", SITECUSTOMIZE)
        self.env |= ENV | {"PYTHONPATH": f"{self.root}/site:{PACKAGE}", "GLOO_SOCKET_IFNAME": "lo"}

    def kill_before_the_fourth_report(self, run):
        self.wait_for_note("report 4", run)
        self.wait_for_status(lambda status: status["trials"][0]["checkpoint_iteration"], "a checkpoint")
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.open_gate("go")
        run.wait()
        trial = self.trial()
        self.assertEqual(ends(trial), ["worker_lost", "finished"])
        self.assertLessEqual(len(self.ledger()) - trial["iteration"], 2, self.ledger())


class Page(FrameworkCase):
    def program(self, title, settings):
        code = re.search(rf"^##+ {title}.*?^```python\n(.*?)^```", PAGE, re.M | re.S)[1]
        self.save("program.py", code.replace("num_samples=10", f"seed=1, dir={str(self.dir)!r}, {settings}"))
        return self.start_python("program.py")

    def assert_a_kill_changes_nothing(self, title, metric):
        self.kill_before_the_fourth_report(self.program(title, "num_samples=1"))
        killed = self.history(metric=metric)
        self.program(title, "num_samples=2, workers=2, fresh=True").wait()
        self.assertEqual((len(set(killed)), killed), (6, self.history(metric=metric)))
        self.assertEqual(self.best()["value"], min(row["metrics"][metric] for row in self.results()))
        self.assertEqual([trial["failures"] for trial in self.status()["trials"]], [0, 0])
        self.program(title, "num_samples=2").wait()  # the same code in a new process

    def test_lightning(self):
        self.assert_a_kill_changes_nothing("Lightning", "val_loss")

    def test_trainer(self):
        self.assert_a_kill_changes_nothing("Hugging Face", "eval_loss")

    def test_keras(self):
        self.assert_a_kill_changes_nothing("Keras", "val_loss")

    def test_xgboost(self):
        self.assert_a_kill_changes_nothing("XGBoost", "logloss")

    def test_scikit_learn(self):
        self.program("scikit-learn", "num_samples=6").wait()
        self.assertGreater(self.best()["value"], 0.9)

    def test_scikit_learn_with_partial_fit(self):
        self.kill_before_the_fourth_report(self.program("With `partial_fit`", "num_samples=1"))
        self.assertGreater(self.best()["value"], 0.8)
        self.assertEqual(max(trial["iteration"] for trial in self.status()["trials"]), 9)


class Schedules(FrameworkCase):
    def test_a_clone_goes_on_with_its_own_schedule(self):
        shutil.copy(HERE / "clone_schedules.py", self.project)
        self.assertIn("7 schedules agree", self.start_python("clone_schedules.py").wait().out)


class Callback:
    """A subclass has `script`, which takes `--NAME` for each variant and prints its own record last."""

    def by_hand(self, *words):
        return json.loads(self.start_python(*words).wait().out.splitlines()[-1])

    def start_run(self, *variants, workers=1, **settings):
        shutil.copy(HERE / self.script, self.project)
        self.words = [self.script, *(f"--{variant}" for variant in variants)]
        command = f"{PYTHON} {' '.join(self.words)} {{args}}"
        defaults = {"trainable": None, "stop": None, "checkpoint": None, "max_failures": 0}
        self.write(command=command, metric=self.metric, **defaults | settings)
        return self.start_head(env=self.env, workers=workers)

    def assert_a_kill_changes_nothing(self, *variants):
        self.kill_before_the_fourth_report(self.start_run(*variants))
        self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words))

    def test_a_kill(self):
        self.assert_a_kill_changes_nothing()

    def test_a_kill_in_the_middle_of_an_epoch(self):
        self.assert_a_kill_changes_nothing("steps")

    def test_a_kill_in_a_second_training(self):
        self.assert_a_kill_changes_nothing("twice")

    def test_a_kill_between_evaluations_that_are_six_epochs_apart(self):
        for held in (5, 10):
            (self.root / "ledger").write_text("")
            (self.root / "go").unlink(missing_ok=True)
            shutil.rmtree(self.dir, ignore_errors=True)
            self.env["HELD_SAVE"] = str(held)
            run = self.start_run("seldom")
            wait_for(lambda: self.ledger().count("save") == held or run.status is not None, "the save")
            self.ratchet("kill-random-node", self.dir, "--hard")
            self.open_gate("go")
            run.wait()
            self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words))
            self.assertLessEqual(len(self.ledger()), 12 + 2, self.ledger())
            self.assertEqual(self.best()["checkpoint_value"], self.best()["value"])

    def test_a_kill_of_a_script_that_forgets_to_resume(self):
        run = self.start_run("forgets")
        self.wait_for_note("report 4", run)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.open_gate("go")
        run.wait()
        self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words))

    def test_a_notice_and_a_stop(self):
        run = self.start_run(stop={"training_iteration": 5})
        self.wait_for_note("report 4", run)
        self.interrupt(run)
        run.says("saving the running trials")
        self.open_gate("go")
        run.wait(130)
        self.run_head(env=self.env)
        self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words)[:5])
        self.assertEqual(self.ledger()[:5], [f"report {number}" for number in range(1, 6)])

    def test_pauses(self):
        self.open_gate("go")
        scheduler = {
            "type": "asha",
            "variant": "promote",
            "reduction_factor": 2,
            "grace_period": 2,
            "max_t": 4,
        }
        space = {"lr": {"type": "choice", "values": [0.01, 0.0001]}}
        self.start_run(workers=1, scheduler=scheduler, space=space, search="grid", num_samples=None).wait()
        self.assertEqual(ends(self.trial()), ["paused", "finished"])
        self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words)[:4])

    def test_a_clone_trains_with_its_own_rate(self):
        self.open_gate("go")
        scheduler = {"type": "pbt", "perturbation_interval": 2, "quantile_fraction": 0.5}
        space = {"lr": {"type": "float", "low": 0.001, "high": 0.01}}
        settings = {"scheduler": scheduler, "space": space, "stop": {"training_iteration": 4}}
        settings["checkpoint"] = {"keeps_config": True}
        self.start_run("rate", workers=2, num_samples=2, **settings).wait()
        ended = [trial for trial in self.status()["trials"] if trial["state"] == "completed"]
        shares = [trial["metrics"]["eval_rate"] / trial["config"]["lr"] for trial in ended]
        self.assertNotEqual(ended[0]["config"], ended[1]["config"])
        self.assertAlmostEqual(*shares, places=5)
        self.assertLess(shares[0], 0.9)

    def test_two_ranks_that_ratchet_starts(self):
        self.kill_before_the_fourth_report(self.start_run("ranks", processes=2))
        killed = self.history(metric=self.metric)
        self.run_head("--fresh", env=self.env)
        self.assertEqual((len(killed), killed), (6, self.history(metric=self.metric)))


class LightningCallback(Callback, FrameworkCase):
    script = "callback_lightning.py"
    metric = "val_loss"

    def test_a_kill_between_two_steps_of_the_optimiser(self):
        self.assert_a_kill_changes_nothing("accumulates")

    def test_early_stopping_in_the_middle_of_an_epoch(self):
        self.assert_a_kill_changes_nothing("stops")

    def test_the_best_model_is_from_before_a_kill(self):
        self.assert_a_kill_changes_nothing("best")

    def test_trials_that_choose_the_same_version_of_the_logs(self):
        self.open_gate("go")
        self.start_run("version", workers=2, num_samples=3).wait()
        self.assertEqual(len(list(self.project.glob("lightning_logs/version_*/checkpoints/*.ckpt"))), 3)

    def test_two_ranks_that_lightning_starts_under_tune(self):
        code = re.search(r"^## Lightning.*?^```python\n(.*?)^```", PAGE, re.M | re.S)[1]
        code = code.replace("max_epochs=6", "max_epochs=6, devices=2, strategy='ddp'")
        self.save(
            "program.py",
            code.replace("num_samples=10", f"num_samples=1, seed=1, dir='{self.dir}', fresh=True"),
        )
        self.kill_before_the_fourth_report(self.start_python("program.py"))
        killed = self.history(metric=self.metric)
        self.start_python("program.py").wait()
        self.assertEqual((len(killed), killed), (6, self.history(metric=self.metric)))


class TrainerCallback(Callback, FrameworkCase):
    script = "callback_trainer.py"
    metric = "eval_loss"

    def test_one_evaluation_after_the_training(self):
        self.start_run("at_end").wait()
        self.assertEqual(self.history(metric=self.metric), self.by_hand(*self.words))
        self.assertEqual(self.best()["checkpoint_value"], self.best()["value"])


if __name__ == "__main__":
    main()

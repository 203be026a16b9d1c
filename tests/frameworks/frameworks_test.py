"""Runs scripts that are written as their frameworks teach through kills and pauses: ./dev frameworks

Each history is compared with the framework's own record of a run by hand.
The best model is loaded and evaluated.
"""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import Case, main

HERE = Path(__file__).resolve().parent
PYTHON = Path(os.environ["RATCHET_FRAMEWORKS"], "bin/python")
ENV = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "KERAS_BACKEND": "torch",
    "OMP_NUM_THREADS": "1",
}
EPOCHS = 8


class Framework:
    """A subclass has `script`, `patterns`, `rates`, `precision`, `record`, and `evaluation`, which is code
    that follows the script's definitions and prints the loss of the model in the folder `out`."""

    saves_every_epoch = True

    def python(self, *words):
        done = subprocess.run(
            [PYTHON, *map(str, words)], env=os.environ | ENV, cwd=self.root, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def by_hand(self, rate):
        out = self.root / f"by-hand-{rate}"
        out.mkdir()
        return self.record(out, self.python(HERE / self.script, "--lr", rate, "--out", out))

    def prepare(self, rates, **settings):
        shutil.copy(HERE / self.script, self.file.parent)
        self.write(
            trainable=None,
            command=f"{PYTHON} {self.script} {{args}} --out {{checkpoint_dir}}",
            metrics=self.patterns,
            search="grid",
            num_samples=None,
            space={"lr": {"type": "choice", "values": rates}},
            checkpoint=None,
            max_failures=0,
            **{"stop": None, "env": ENV} | settings,
        )

    def assert_right(self):
        status, results = self.status(), self.results()
        for trial in status["trials"]:
            history = [(r["iteration"], r["metrics"]["loss"]) for r in results if r["trial"] == trial["id"]]
            print(
                f"  trial {trial['id']}:",
                *(f"{a['from_iteration']}-{a['to_iteration']} {a['end']}," for a in trial["attempts"]),
            )
            expected = self.by_hand(trial["config"]["lr"])
            self.assertEqual([iteration for iteration, _ in history], [*range(1, len(history) + 1)])
            if trial["state"] == "completed":
                self.assertEqual(len(history), EPOCHS)
            for (_, loss), right in zip(history, expected):
                self.assertAlmostEqual(loss, right, delta=self.precision, msg=(history, expected))
        self.assert_best_model_is_right()

    def assert_best_model_is_right(self):
        best = self.best("--out", self.root / "model")
        definitions = (HERE / self.script).read_text().partition(self.training_begins)[0]
        code = f"{definitions}\nout = args.out\n{self.evaluation}"
        loss = float(self.python("-c", code, "--lr", 1, "--out", self.root / "model").split()[-1])
        self.assertAlmostEqual(loss, best["checkpoint_value"], delta=self.precision, msg=best)
        if self.saves_every_epoch:
            self.assertEqual(best["checkpoint_value"], min(r["metrics"]["loss"] for r in self.results()))

    def test_through_a_kill_and_a_notice(self):
        self.prepare(self.rates[:1])
        head = self.start_head()
        for iteration, flags in ((2, ["--hard"]), (5, [])):
            self.wait_for_status(
                lambda status: any((t["checkpoint_iteration"] or 0) >= iteration for t in status["trials"]),
                f"a checkpoint of iteration {iteration}",
            )
            self.ratchet("kill-random-node", self.dir, *flags)
        head.wait()
        self.assert_right()
        self.assertGreaterEqual(self.trial()["attempts"][1]["from_iteration"], 2)

    def test_through_promote(self):
        scheduler = {"type": "asha", "variant": "promote", "reduction_factor": 2, "max_t": EPOCHS}
        self.prepare(self.rates, scheduler=scheduler)
        self.run_head(workers=2)
        self.assert_right()
        attempts = [attempt for trial in self.status()["trials"] for attempt in trial["attempts"]]
        self.assertTrue(any(attempt["from_iteration"] > 0 for attempt in attempts), "no trial was restored")


class Lightning(Framework, Case):
    script = "train_lightning.py"
    patterns = {"loss": r"val_loss[=:] ?(\S+)", "training_iteration": r"Epoch (\d+)"}
    rates = [0.01, 0.003, 0.001, 0.03]
    precision = 0.00051
    training_begins = "saver = "
    evaluation = """
model = Classifier.load_from_checkpoint(f"{out}/last.ckpt")
print(L.Trainer(logger=False).validate(model, validation, verbose=False)[0]["val_loss"])"""

    def record(self, out, _):
        with next(out.glob("lightning_logs/*/metrics.csv")).open() as file:
            return [float(row["val_loss"]) for row in csv.DictReader(file)]

    def test_clones_keep_their_last_checkpoint_up_to_date(self):
        scheduler = {"type": "pbt", "perturbation_interval": 3}
        self.prepare(self.rates[:1], scheduler=scheduler, stop={"training_iteration": EPOCHS})
        smoothing = "--set=space.smoothing={type: float, low: 0, high: 0.2}"
        self.run_head(
            "--set=search=random",
            "--set=num_samples=4",
            smoothing,
            "--set=checkpoint.keeps_config=true",
            workers=2,
        )
        self.assertGreater(len(self.status()["trials"]), 4)
        self.assertEqual(list(self.dir.glob("trials/*/checkpoints/*/last-v*")), [])
        self.assert_best_model_is_right()

    def test_with_its_default_bar_through_a_kill(self):
        self.prepare(self.rates[:1], env=ENV | {"FORCE_COLOR": "1"})
        script = self.file.with_name(self.script)
        script.write_text(script.read_text().replace(", TQDMProgressBar()", ""))
        head = self.start_head()
        self.wait_for_status(
            lambda status: any(t["checkpoint_iteration"] is not None for t in status["trials"]),
            "a checkpoint",
        )
        self.ratchet("kill-random-node", self.dir, "--hard")
        head.wait()
        last = self.by_hand(self.rates[0])[-1]
        self.assertEqual([result["metrics"]["loss"] for result in self.results()], [round(last, 3)])
        self.assertIn("Restored all states", self.ratchet("logs", self.dir, 0).out)
        self.assert_best_model_is_right()


class Trainer(Framework, Case):
    script = "train_trainer.py"
    patterns = {"loss": r"'eval_loss': '?([^,']+)", "training_iteration": r"'epoch': '?([\d.]+)"}
    rates = [0.01, 0.003, 0.001, 0.03]
    precision = 0.00051
    training_begins = "trainer = "
    evaluation = """
model = LlamaForSequenceClassification.from_pretrained(get_last_checkpoint(out))
print(Trainer(model=model, args=settings, eval_dataset=rows[1400:]).evaluate()["eval_loss"])"""

    def record(self, out, _):
        state = json.loads(max(out.glob("*/trainer_state.json"), key=os.path.getmtime).read_text())
        return [entry["eval_loss"] for entry in state["log_history"] if "eval_loss" in entry]


class Keras(Framework, Case):
    script = "train_keras.py"
    patterns = {"loss": r"val_loss: (\S+)", "training_iteration": r"Epoch (\d+)/"}
    rates = [0.01, 0.003, 0.001, 0.03]
    precision = 0.00006
    training_begins = "model.fit("
    evaluation = """
print(keras.saving.load_model(f"{out}/model.keras").evaluate(images[1400:], labels[1400:], verbose=0))"""

    def record(self, _, output):
        return [float(loss) for loss in re.findall(r"val_loss: (\S+)", output)]


class XGBoost(Framework, Case):
    script = "train_xgboost.py"
    patterns = {"loss": r"validation-logloss:(\S+)"}
    rates = [0.8, 0.5, 0.3, 0.1]
    precision = 0.00001
    saves_every_epoch = False  # not the first of each run
    training_begins = "booster = xgb.train("
    evaluation = 'print(booster.eval(validation).split(":")[-1])'

    def record(self, _, output):
        return [float(loss) for loss in re.findall(r"logloss:(\S+)", output)]


if __name__ == "__main__":
    main()

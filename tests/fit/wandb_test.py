"""`ratchet init --from`, and `run` on other tools' files."""

import json
import math
import re
import textwrap

import yaml
from harness import Case, main

SWEEP = """\
program: train.py
project: vision
method: bayes
run_cap: 12
metric:
  name: val/loss
  goal: minimize
  target: 0.1
parameters:
  lr:
    distribution: log_uniform_values
    min: 1e-5
    max: 0.1
  layers: {min: 1, max: 4}
  optimiser:
    parameters:
      kind:
        values: [sgd, adam]
      momentum: {min: 0, max: 0.9}
early_terminate:
  type: hyperband
  min_iter: 3
"""

ECHO = """\
import json, os, sys, ratchet
words = [open(word).read() if word.endswith(".json") else word for word in sys.argv[1:]]
json.dump(words, open(os.environ["SEEN"], "w"))
ratchet.report({"loss": 1})
"""


class Sweeps(Case):
    def convert(self, sweep, expect=0):
        """Returns the experiment, and sets `remarks`. If that is refused, it returns the error."""
        base = {"program": "train.py", "method": "random", "run_cap": 1, "metric": {"name": "loss"}}
        text = sweep if isinstance(sweep, str) else yaml.safe_dump(base | sweep, sort_keys=False)
        (self.root / "sweep.yaml").write_text(text)
        (self.root / "train.py").write_text(ECHO)
        (self.root / "tune.yaml").unlink(missing_ok=True)
        done = self.ratchet("init", "--from", "sweep.yaml", "--json", expect=expect)
        if expect != 0:
            self.assertFalse((self.root / "tune.yaml").exists())
            return done.err
        self.remarks = "\n".join(json.loads(done.out)["remarks"])
        return yaml.load((self.root / "tune.yaml").read_text(), Loader)

    def test_a_whole_sweep(self):
        expected = {
            "command": "python3 train.py {args:equals}",
            "metric": "val/loss",
            "mode": "min",
            "search": "bayes",
            "num_samples": 12,
            "scheduler": {"type": "asha", "grace_period": 3, "reduction_factor": 3},
            "space": {
                "lr": {"type": "float", "low": 1e-5, "high": 0.1, "log": True},
                "layers": {"type": "int", "low": 1, "high": 4},
                "optimiser.kind": {"type": "choice", "values": ["sgd", "adam"]},
                "optimiser.momentum": {"type": "float", "low": 0, "high": 0.9},
            },
        }
        for text in (SWEEP, "\ufeff" + SWEEP.replace("\n", "\r\n")):
            self.assertEqual(self.convert(text), expected)
        for named in ("project is left out", "metric.target is left out", "optimiser is nested", "wandb.log"):
            self.assertIn(named, self.remarks)
            self.assertIn(named, (self.root / "tune.yaml").read_text())
        self.assertIn("exists already", self.ratchet("init", "--from", "sweep.yaml", expect=2).err)

    def test_each_distribution(self):
        e = math.e
        cases = [
            ("uniform", {"min": 0, "max": 1}, ("float", 0, 1, None, None)),
            ("int_uniform", {"min": -2, "max": 2}, ("int", -2, 2, None, None)),
            ("q_uniform", {"min": 30, "max": 100, "q": 8}, ("int", 32, 96, None, 8)),
            ("q_uniform", {"min": 0.1, "max": 0.7, "q": 0.1}, ("float", 0.1, 0.7, None, 0.1)),
            ("q_uniform", {"min": 1, "max": 5}, ("int", 1, 5, None, 1)),
            ("log_uniform", {"min": -2, "max": 0}, ("float", e**-2, 1, True, None)),
            ("log_uniform_values", {"min": 1, "max": 100}, ("float", 1, 100, True, None)),
            ("inv_log_uniform", {"min": 1, "max": 2}, ("float", e**-2, 1 / e, True, None)),
            ("inv_log_uniform_values", {"min": 0.1, "max": 2}, ("float", 0.1, 2, True, None)),
            ("q_log_uniform", {"min": 1, "max": 3, "q": 2}, ("int", 2, 20, True, 2)),
            ("q_log_uniform_values", {"min": 1, "max": 256, "q": 8}, ("int", 8, 256, True, 8)),
            ("normal", {"mu": 5, "sigma": 0.5}, ("float", 4, 6, None, None)),
            ("q_normal", {"mu": 10, "sigma": 2, "q": 2}, ("int", 6, 14, None, 2)),
            ("log_normal", {}, ("float", e**-2, e**2, True, None)),
            ("q_log_normal", {"mu": 3, "sigma": 0.5, "q": 1}, ("int", 7, 55, True, 1)),
            ("beta", {"a": 2, "b": 5}, ("float", 0, 1, None, None)),
            ("q_beta", {"q": 0.25}, ("float", 0, 1, None, 0.25)),
        ]
        for name, keys, expected in cases:
            with self.subTest(name):
                found = self.convert({"parameters": {"x": {"distribution": name, **keys}}})["space"]["x"]
                for key, value in zip(("type", "low", "high", "log", "step"), expected):
                    self.assertAlmostEqual(found.get(key), value, msg=found)
                self.assertEqual("x has a" in self.remarks, name.endswith(("normal", "beta")))

    def test_values(self):
        parameters = {
            "weighted": {"values": [1, 2, 3], "probabilities": [0.9, 0.1, 0]},
            "mixed": {"values": [None, "1e-3", [64, 32], True, "no"], "distribution": "categorical"},
            "mapping": {"value": {"a": [True, None]}},
            "nothing": {"value": None},
            "point": {"min": 3, "max": 3},
            "slip": {"min": 0.0, "max": 1, "distribuiton": "log_uniform"},
        }
        text = yaml.safe_dump({"method": "random", "parameters": parameters}).replace("1e-3", "'1e-3'")
        space = self.convert(text)["space"]
        expected = {"weighted": [1, 2], "mixed": parameters["mixed"]["values"], "nothing": [None]}
        self.assertEqual({name: space[name]["values"] for name in expected}, expected)
        self.assertEqual((space["mapping"]["value"], space["point"]["value"]), ('{"a": [True, None]}', 3))
        for named in (
            "weighted.probabilities",
            "mapping has",
            "slip.distribuiton",
            "run_cap",
            "`metric`",
            "`program`",
        ):
            self.assertIn(named, self.remarks)

    def test_early_stopping_from_the_last_iteration(self):
        for s, first in ((2, 3), (3, 1), (9, 1)):
            stopping = {"type": "hyperband", "max_iter": 27, "s": s, "strict": True}
            found = self.convert({"parameters": {"x": {"value": 1}}, "early_terminate": stopping})[
                "scheduler"
            ]
            self.assertEqual(
                found, {"type": "asha", "grace_period": first, "reduction_factor": 3, "max_t": 27}
            )
        self.assertIn("early_terminate.strict is left out", self.remarks)

    def test_the_script_gets_the_words_of_the_command(self):
        parameters = {"lr": {"value": 0.5}, "on": {"value": True}, "off": {"value": False}}
        text = "it's; $(touch gone) {lr} {x} *"
        config = '{"lr":0.5,"on":true,"off":false}'
        cases = [
            ("${args}", ["--lr=0.5", "--on=True", "--off=False"]),
            ("${args_no_boolean_flags}", ["--lr=0.5", "--on"]),
            ("${args_no_hyphens}", ["lr=0.5", "on=true", "off=false"]),
            ("${args_json}", [config]),
            ("${args_json_file}", [config]),
            ("--in=${envvar:PLACE}/a b", ["--in=my data/a b"]),
            (text, [text]),
            (5, ["5"]),
        ]
        command = ["${env}", "${interpreter}", "${program}", *(word for word, _ in cases)]
        self.convert({"name": "my sweep", "parameters": parameters, "command": command})
        self.ratchet("run", "tune.yaml", env={"SEEN": str(self.root / "output/seen"), "PLACE": "my data"})
        seen = json.loads((self.root / "output/seen").read_text())
        self.assertEqual(seen, [word for _, words in cases for word in words])
        self.assertTrue((self.root / "ratchet-results/my sweep").exists())

    def test_mistakes(self):
        cases = [
            ({"x": {"min": 1}}, "parameters.x.max is missing"),
            ({"x": {"min": 2, "max": 1}}, "must not be below `min`"),
            ({"x": {"min": 0, "max": 1, "distribution": "log_uniform_values"}}, "must be above 0"),
            ({"x": {"min": 1, "max": 2, "distribution": "unifrom"}}, "`uniform`"),
            ({"x": {"min": 1, "max": 2000, "distribution": "log_uniform"}}, "log_uniform_values"),
            ({"x": {"min": 1, "max": 2, "q": 0, "distribution": "q_uniform"}}, "must be above 0"),
            ({"x": [1, 2]}, "it must be a mapping"),
            ({"x": {"values": []}}, "space.x"),
        ]
        for parameters, message in cases:
            self.assertIn(message, self.convert({"parameters": parameters}, expect=2))
        self.assertIn("is no Weights & Biases sweep", self.convert("trainable: ./train", expect=2))

    def test_run_says_what_another_tools_file_is(self):
        katib = """\
            apiVersion: kubeflow.org/v1beta1
            kind: Experiment
            spec: {maxTrialCount: 12}
            """
        for text, said in ((SWEEP, "ratchet init --from other.yaml"), (katib, "is a Katib experiment")):
            (self.root / "other.yaml").write_text(textwrap.dedent(text))
            for command in ("run", "validate"):
                self.assertIn(said, self.ratchet(command, "other.yaml", expect=2).err)
        self.assertIn("is a Katib experiment", self.convert(textwrap.dedent(katib), expect=2))


class Loader(yaml.SafeLoader):
    """Reads 1e-05 as a number, as YAML 1.2 does."""


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\d+e[-+]?\d+$"), list("-0123456789"))

if __name__ == "__main__":
    main()

"""Parameters reach real argparse, Click and Hydra programs, and slips in a file are refused."""

import importlib.util
import json
import os
import unittest
from pathlib import Path

from harness import X, main
from script_case import ScriptCase

ENGINES = Path(os.environ.get("RATCHET_ENGINES", Path.home() / ".cache/ratchet-engines"))
HAS_HYDRA = any(ENGINES.glob("lib/python3*/site-packages/hydra"))
NASTY = "it's ${a} \\' [b, c]=\"d\" é\\"
SPACE = {
    "augment": {"type": "choice", "values": [False, True]},
    "depth": {"type": "choice", "values": [None, 4]},
    "layers": [64, -32],
    "penalty": -0.00005,
    "note": NASTY,
}
RECORD = """
import json
def record(**given):
    print(json.dumps(given), file=open("given", "a"))
    ratchet.report({"loss": 1})
"""


class Arguments(ScriptCase):
    def assert_gets_each_config(self, body, words, **settings):
        self.script(RECORD + body, words, search="grid", num_samples=None, space=SPACE, **settings)
        self.run_head()
        given = [json.loads(line) for line in (self.project / "given").read_text().splitlines()]
        self.assertEqual(given, [trial["config"] for trial in self.status()["trials"]])
        self.assertEqual({config["depth"] for config in given}, {None, 4})
        self.assertIn("nothing left to do", self.run_head().err)

    def test_argparse(self):
        body = """
import argparse
add = (parser := argparse.ArgumentParser()).add_argument
add("--augment", action="store_true"); add("--depth", type=int); add("--layers", type=int, nargs="+")
add("--penalty", type=float); add("--note")
record(**vars(parser.parse_args()))
"""
        self.assert_gets_each_config(body, "{args} --penalty {penalty}")

    def test_as_weights_and_biases_passes_them(self):
        body = """
import ast
given = dict(word[2:].split("=", 1) for word in sys.argv[1:])
record(**{name: text if name == "note" else ast.literal_eval(text) for name, text in given.items()})
"""
        self.assert_gets_each_config(body, "{args:equals}")

    @unittest.skipUnless(importlib.util.find_spec("click"), "needs Click")
    def test_click(self):
        body = """
import click
@click.command()
@click.option("--augment", is_flag=True)
@click.option("--depth", type=int)
@click.option("--layers", type=int, nargs=2)
@click.option("--penalty", type=float)
@click.option("--note")
def train(**given): record(**given)
train()
"""
        self.assert_gets_each_config(body, "", command="/usr/bin/python3 train.py {args}")

    @unittest.skipUnless(HAS_HYDRA, "needs Hydra")
    def test_hydra(self):
        body = """
import hydra, omegaconf
@hydra.main(version_base=None, config_path=".", config_name="config")
def train(config): record(**omegaconf.OmegaConf.to_container(config, resolve=True))
train()
"""
        (self.file.parent / "config.yaml").write_text(json.dumps(dict.fromkeys(SPACE, 0)))
        self.assert_gets_each_config(body, "", command=f"{ENGINES}/bin/python train.py {{args:hydra}}")


class Slips(ScriptCase):
    def refusal(self, words, space):
        self.script("", words, space=space)
        said = self.run_head(expect=2).err
        self.assertFalse(self.dir.exists())
        return said

    def test_a_name_that_is_no_parameter(self):
        self.assertIn("`{learning_rate}`, which is no parameter", self.refusal("--x {learning_rate}", X))
        self.assertIn("did you mean `{checkpoint_dir}`", self.refusal("{x} {checkpointdir}", X))

    def test_a_step_that_is_meant_as_a_factor(self):
        for kind, low, high in (("float", 1e-5, 0.1), ("int", 1, 1000)):
            space = {"x": {"type": kind, "low": low, "high": high, "log": True, "step": 10}}
            self.assertIn("is no factor", self.refusal("{x}", space))

    def test_code_in_place_of_a_range(self):
        for code in ("tune.loguniform(1e-5, 0.1)", "trial.suggest_int('x', 1, 4)", "uniform(0, 1)"):
            self.assertIn("another tool's code", self.refusal("{x}", {"x": code}))


if __name__ == "__main__":
    main()

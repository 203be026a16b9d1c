"""What the tests of scripts share."""

import textwrap

from harness import Case
from processes import wait_for

# Every script starts with this. `once` is true only the first time in a test, whatever the attempt.
PRELUDE = """
import os, pathlib, signal, subprocess, sys, time, ratchet
folder, first = pathlib.Path(os.environ["RATCHET_CHECKPOINT_DIR"]), int(os.environ["RATCHET_ITERATION"]) + 1
project = pathlib.Path(os.environ["PROJECT"])

def stored(name="x"):
    return int((folder / name).read_text()) if (folder / name).exists() else 0

def save(value, name="x"):
    (folder / name).write_text(str(value))

def compute(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass

def once(mark="mark"):
    return not (project / mark).exists() and not (project / mark).touch()

def preempt_once():
    if once():
        os.kill(os.getpid(), signal.SIGTERM)

def hold(until=lambda: (project / "go").exists()):
    (project / "holding").touch()
    while not until():
        time.sleep(0.01)
"""
PRINTS = {"loss": r"val_loss[=: ]+([\d.]+)"}
NUMBERED = PRINTS | {"training_iteration": r"epoch ([\d.]+)"}
PROMOTE = {"type": "asha", "variant": "promote", "reduction_factor": 2}


class ScriptCase(Case):
    """A script's sleeps are its habits, which Ratchet must read. No test waits by them."""

    def script(self, body, words="", **settings):
        self.project = self.file.parent
        (self.project / "train.py").write_text(PRELUDE + textwrap.dedent(body))
        defaults = {
            "trainable": None,
            "command": f"python3 train.py {words}",
            "stop": None,
            "checkpoint": None,
        }
        self.write(**defaults | {"max_failures": 0, "env": {"PROJECT": str(self.project)}} | settings)

    def history(self, metric="loss"):
        return [result["metrics"].get(metric) for result in self.results()]

    def states(self):
        return [trial["state"] for trial in self.status()["trials"]]

    def best_model(self, name="x"):
        out = self.root / f"model-{len(self.commands)}"
        self.best("--out", out)
        return (out / name).read_text()

    def wait_for_hold(self):
        wait_for((self.project / "holding").exists, "the script to hold")

"""Descent with momentum for `ratchet chaos`, with whichever traits the variable TRAITS names."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import ratchet

TRAITS = os.environ["TRAITS"].split()


def is_undisturbed():
    """Under faults a worker starts the trainable, and afterwards `ratchet chaos` itself does."""
    return Path(f"/proc/{os.getppid()}/cmdline").read_text().split("\0")[1] == "chaos"


class Unsaved(ratchet.Trainable):
    def setup(self, config):
        if config.get("fate") == "infeasible":
            raise ratchet.Infeasible("too large")
        self.fate = config.get("fate")
        self.momentum = 0.3 + config.get("x", 0) / 2
        self.position = random.random() if "unseeded" in TRAITS else 1 + self.seed() % 1000 / 1000
        self.velocity = 0.0
        self.steps = 0
        self.began = time.time()

    def step(self):
        if "hangs" in TRAITS and self.steps == 2:
            subprocess.Popen(["sleep", "600"], start_new_session=True)
        if ("hangs" in TRAITS and self.steps == 2) or ("hangs_undisturbed" in TRAITS and is_undisturbed()):
            Path("hanging").touch()
            time.sleep(600)
        if self.fate == "crashes" and self.steps == 3:
            raise RuntimeError("a real bug")
        time.sleep(0 if "instant" in TRAITS else 0.01)  # the work of a step
        self.steps += 1
        self.velocity = self.momentum * self.velocity - 0.01 * self.position
        self.position += self.velocity
        result = {"loss": self.position**2, "steps": self.steps, "nan": float("nan")}
        if "timed" in TRAITS:  # one is known only by its values, and the other only by its name
            result |= {"when": time.time(), "elapsed": int(time.time() - self.began > 0.05)}
        return result


class Saved(Unsaved):
    def save(self, dir):
        (dir / "state").write_text(json.dumps([self.position, self.velocity, self.steps]))

    def load(self, dir):
        if "load_throws" in TRAITS:
            raise RuntimeError("cannot read the state")
        self.position, velocity, steps = json.loads((dir / "state").read_text())
        self.velocity = 0.0 if "loses_velocity" in TRAITS else velocity
        self.steps = 0 if "loses_count" in TRAITS else steps


def script(folder):
    state = Path(folder, "state")
    epoch, position, velocity = json.loads(state.read_text()) if state.exists() else (0, 1.0, 0.0)
    velocity = 0.0 if "loses_velocity" in TRAITS else velocity
    momentum = 0.3 + json.loads(os.environ["RATCHET_CONFIG"]).get("x", 0) / 2
    for epoch in range(epoch + 1, 13):
        time.sleep(0.01)  # the work of an epoch
        velocity = momentum * velocity - 0.01 * position
        position += velocity
        state.with_suffix(".new").write_text(json.dumps([epoch, position, velocity]))
        state.with_suffix(".new").rename(state)
        if "prints" in TRAITS:
            print(f"epoch {epoch} loss={position**2!r}")
        else:
            ratchet.report({"loss": position**2})


if len(sys.argv) > 1:
    script(sys.argv[1])
elif "function" in TRAITS:
    ratchet.serve(lambda config: time.sleep(0.05) or {"loss": config["x"]})
else:
    ratchet.serve(Unsaved if "no_save" in TRAITS else Saved)

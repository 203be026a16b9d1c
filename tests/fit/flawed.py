"""Descent with momentum, and whichever flaws the variable FLAWS names."""

import json
import os
import random
import time
from pathlib import Path

import ratchet

FLAWS = os.environ["FLAWS"].split()


class Descent(ratchet.Trainable):
    def setup(self, config):
        if config.get("hopeless"):
            raise ratchet.Infeasible("too large")
        self.momentum = config.get("momentum", 0.5)
        self.x = random.random() if "unseeded_start" in FLAWS else 1.0
        self.velocity = 0.0

    def step(self):
        if "hangs" in FLAWS:
            Path("hanging").touch()
            time.sleep(600)
        if "crashes" in FLAWS:
            print("last words", flush=True)
            os.abort()
        self.velocity = self.momentum * self.velocity - 0.1 * self.x
        self.x += self.velocity + random.random() * (1e-9 if "noisy" in FLAWS else 0)
        result = {"los" if "misspelt" in FLAWS else "loss": 1 if "constant" in FLAWS else self.x**2}
        return result | {"nan": float("nan")} | ({"clock": time.time()} if "timed" in FLAWS else {})

    def save(self, dir):
        (dir / "state").write_text(json.dumps([self.x, self.velocity, str(dir / "state")]))
        if "links" in FLAWS:
            (dir / "latest").symlink_to("../state")

    def load(self, dir):
        self.x, velocity, path = json.loads((dir / "state").read_text())
        if "keeps_path" in FLAWS:
            Path(path).read_text()
        if "weights_only" not in FLAWS:
            self.velocity = velocity


class Unsaved(ratchet.Trainable):
    def step(self):
        return {"loss": 1}


ratchet.serve(Unsaved if "no_save" in FLAWS else (lambda _: {"loss": 1}) if "function" in FLAWS else Descent)

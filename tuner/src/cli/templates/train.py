"""Fits a line to noisy points. Put your own model into the four hooks."""

import pickle
import random
from pathlib import Path
from typing import Any

import ratchet


class Line(ratchet.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        """Builds the model and loads the data."""
        self.lr, self.momentum = config["lr"], config["momentum"]
        self.slope, self.velocity = 0.0, 0.0
        self.random = random.Random(self.seed())

    def step(self) -> dict[str, float]:
        """Trains for one iteration, such as an epoch."""
        for _ in range(10):
            x = self.random.uniform(-1, 1)
            y = 3 * x + self.random.uniform(-0.5, 0.5)
            self.velocity = self.momentum * self.velocity - self.lr * (self.slope * x - y) * x
            self.slope += self.velocity
        return {"loss": (self.slope - 3) ** 2}

    def save(self, dir: Path) -> None:
        """Writes all that later steps depend on. `ratchet validate` tells if something is missing."""
        (dir / "state.pickle").write_bytes(pickle.dumps((self.slope, self.velocity, self.random)))

    def load(self, dir: Path) -> None:
        """Comes after `setup`, when a trial resumes."""
        self.slope, self.velocity, self.random = pickle.loads((dir / "state.pickle").read_bytes())


if __name__ == "__main__":
    ratchet.serve(Line)

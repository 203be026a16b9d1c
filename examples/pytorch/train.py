"""A PyTorch network that tells three spirals apart. It reports the same values however it is killed."""

# mypy: allow-untyped-calls

from pathlib import Path
from typing import Any

import ratchet
import torch
from model import make_network, spirals
from torch import nn


class Spirals(ratchet.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        torch.manual_seed(self.seed())
        self.training, self.validation = spirals(1500, seed=1), spirals(600, seed=2)
        self.network = make_network(config)
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=config["lr"])
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimiser, gamma=0.95)

    def step(self) -> dict[str, torch.Tensor]:
        points, arms = self.training
        self.network.train()
        for batch in torch.randperm(len(arms)).split(100):
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(self.network(points[batch]), arms[batch]).backward()
            self.optimiser.step()
        self.schedule.step()

        points, arms = self.validation
        self.network.eval()
        with torch.no_grad():
            scores = self.network(points)
        return {
            "loss": nn.functional.cross_entropy(scores, arms),
            "accuracy": (scores.argmax(1) == arms).float().mean(),
        }

    def save(self, dir: Path) -> None:
        torch.save(self.network.state_dict(), dir / "model.pt")
        # Shuffling and dropout draw on the generator. On a GPU, add torch.cuda.get_rng_state_all().
        rest = [self.optimiser.state_dict(), self.schedule.state_dict(), torch.get_rng_state()]
        torch.save(rest, dir / "training.pt")

    def load(self, dir: Path) -> None:
        self.network.load_state_dict(torch.load(dir / "model.pt"))
        optimiser, schedule, random = torch.load(dir / "training.pt")
        self.optimiser.load_state_dict(optimiser)
        self.schedule.load_state_dict(schedule)
        torch.set_rng_state(random)


if __name__ == "__main__":
    ratchet.serve(Spirals)

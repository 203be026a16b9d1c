"""A trainable that reports its optimiser's options. Its argument says how it loads them."""

import sys

import ratchet
import torch

WAY = sys.argv[1]


class Learner:
    def __init__(self, config):
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.optimiser = torch.optim.SGD([self.weight], lr=config["lr"], momentum=config["momentum"])
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimiser, config["gamma"])


class Scheduled(ratchet.Trainable):
    def setup(self, config):
        self.config, self.learner = config, Learner(config)

    def step(self):
        learner = self.learner
        learner.optimiser.step()
        learner.schedule.step()
        options = {name: learner.optimiser.param_groups[0][name] for name in ("lr", "momentum")}
        return {"loss": options["lr"], "steps": learner.schedule.last_epoch, **options}

    def save(self, dir):
        torch.save([self.learner.optimiser.state_dict(), self.learner.schedule.state_dict()], dir / "state")

    def load(self, dir):
        if WAY == "weights_only":
            return
        if WAY == "objects":
            self.learner = Learner({"lr": 1, "momentum": 0.5, "gamma": 1})
        optimiser, schedule = torch.load(dir / "state")
        self.learner.optimiser.load_state_dict(optimiser)
        self.learner.schedule.load_state_dict(schedule)
        if WAY == "sets_rate":
            rate = self.config["lr"] * self.config["gamma"] ** self.iteration()
            self.learner.optimiser.param_groups[0]["lr"] = rate


ratchet.serve(Scheduled)

"""A trainable that reports its optimiser's options. Its argument says how it loads them."""

import sys

import ratchet
import torch

WAY = sys.argv[1]
GLOBAL_LEARNERS = []


class OwnSchedule:
    def __init__(self, optimiser, gamma):
        self.optimiser, self.gamma, self.last_epoch = optimiser, gamma, 0
        self.rates = [group["lr"] for group in optimiser.param_groups]

    def step(self):
        self.last_epoch += 1
        self.optimiser.param_groups[0]["lr"] = self.rates[0] * self.gamma**self.last_epoch

    def state_dict(self):
        return {name: value for name, value in vars(self).items() if name != "optimiser"}

    def load_state_dict(self, state):
        vars(self).update(state)


class Learner:
    __slots__ = ("weight", "optimiser", "schedule")

    def __init__(self, config):
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.optimiser = torch.optim.SGD([self.weight], lr=config["lr"], momentum=config["momentum"])
        make = OwnSchedule if WAY == "own_schedule" else torch.optim.lr_scheduler.ExponentialLR
        self.schedule = make(self.optimiser, config["gamma"])


class Scheduled(ratchet.Trainable):
    @property
    def learner(self):
        if not self.learners():
            self.learners().append(Learner(self.config))
        return self.learners()[-1]

    def learners(self):
        return GLOBAL_LEARNERS if WAY == "global" else self.own_learners

    def setup(self, config):
        self.config, self.own_learners = config, []
        self.learners()[:] = [] if WAY == "lazy" else [Learner(config)]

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
            self.own_learners = [Learner({"lr": 1, "momentum": 0.5, "gamma": 1})]
        optimiser, schedule = torch.load(dir / "state")
        self.learner.optimiser.load_state_dict(optimiser)
        if WAY != "no_schedule":
            self.learner.schedule.load_state_dict(schedule)
        if WAY == "sets_rate":
            rate = self.config["lr"] * self.config["gamma"] ** self.iteration()
            self.learner.optimiser.param_groups[0]["lr"] = rate


ratchet.serve(Scheduled)

"""The Python twin of probe.cpp."""

import math
import os
import signal
import sys
import time
from fractions import Fraction

import ratchet


class Probe(ratchet.Trainable):
    def setup(self, config):
        self.config, self.does = config, config.get("does")
        self.count, self.yielded = 0, False
        self.fail_in("setup")
        if self.does == "orphan":
            os.system("sleep 600 &")
        if self.does == "scratch":
            (self.work_dir() / "note").write_text("hello")

    def step(self):
        self.fail_in("step")
        if self.does == "yield" and not self.yielded:
            print("waiting")
            while not self.should_yield():
                time.sleep(0.001)
            self.yielded = True
            return ratchet.unfinished()
        if self.does == "signal":
            signal.raise_signal(self.config["signal"])
        if self.does == "wander":
            was_home = os.getcwd() != "/proc" and "LEFT" not in os.environ and "PATH" in os.environ
            os.chdir("/proc")
            os.environ["LEFT"] = "over"
            os.environ.pop("PATH", None)
            return {"was_home": was_home}
        if self.does == "fork":
            return {"child_signal": terminate_a_fork()}
        if self.does == "hang" and self.iteration() == self.config["after"]:
            print("hanging")
            time.sleep(600)
        if self.does == "odd":  # a Fraction is a number in the way that a tensor is: it has __float__
            return {"a": math.nan, "b": math.inf, "c": -math.inf, '"é\n': Fraction(1, 10)}
        if self.does == "return":
            return self.config.get("value")
        self.count += 1
        metrics = dict(count=self.count, before=self.iteration(), trial=self.trial_id(), cpus=self.cpus())
        metrics.update(seed=self.seed() % 1000, done=self.count == self.config.get("done_at"))
        if "name" in self.config:
            metrics[self.config["name"]] = 1
        while len(metrics) < self.config.get("metrics", 0):
            metrics[str(len(metrics))] = 1
        return metrics

    def save(self, dir):
        self.fail_in("save")
        (dir / "count").write_text(str(self.count))

    def load(self, dir):
        self.fail_in("load")
        self.count = int((dir / "count").read_text())

    def fail_in(self, hook):
        if self.config.get("fails_in") != hook or self.iteration() < self.config.get("after", 0):
            return
        if self.does == "infeasible":
            raise ratchet.Infeasible("hopeless")
        if self.does == "signal":
            signal.raise_signal(signal.SIGTERM)
        raise RuntimeError("broken " + hook)


def terminate_a_fork():
    child = os.fork()
    if child == 0:
        time.sleep(600)
        os._exit(0)
    os.kill(child, signal.SIGTERM)
    return os.WTERMSIG(os.waitpid(child, 0)[1])


class Forgetful(ratchet.Trainable):
    def step(self):
        return {"count": 1}


class SavesOnly(Forgetful):
    def save(self, dir):
        pass


VARIANTS = {
    "function": lambda config: {"square": config["x"] ** 2},
    "forgetful": Forgetful,
    "saves-only": SavesOnly,
}
ratchet.serve(VARIANTS.get(sys.argv[1], Probe) if sys.argv[1:] else Probe)

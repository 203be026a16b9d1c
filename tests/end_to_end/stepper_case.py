"""A Python trainable whose loss each test writes as an expression."""

from harness import X, Case

SOURCE = """
import os, random, time, ratchet

def infeasible():
    raise ratchet.Infeasible("too coarse")

class Stepper(ratchet.Trainable):
    def setup(self, config):
        self.x, self.n = config.get("x", 0), 0
    def step(self):
        self.n += 1
        x, n = self.x, self.n
        return {{"loss": {loss}, **({more})}}
    def save(self, dir):
        time.sleep({save_seconds})
        (dir / "n").write_text(f"{{self.n}}")
    def load(self, dir):
        self.n = int((dir / "n").read_text())

ratchet.serve(Stepper)
"""


class StepperCase(Case):
    def stepper(self, loss, trials=1, steps=1, save_seconds=0, more="{}", **settings):
        """`loss`, and the dict of `more` metrics, may use the parameter `x` and the iteration `n`."""
        self.project = self.file.parent
        (self.project / "train.py").write_text(SOURCE.format(loss=loss, save_seconds=save_seconds, more=more))
        defaults = {"trainable": ["python3", "train.py"], "checkpoint": None, "space": X, "search": "sobol"}
        self.write(steps, **defaults | {"num_samples": trials} | settings)

    def of_trials(self, field):
        return [trial[field] for trial in self.status()["trials"]]

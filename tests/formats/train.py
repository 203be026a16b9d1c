"""The trainable of the kept folders. With HALT=N, the Nth step of the run kills the head of FOLDER."""

import os
import signal
import time
from pathlib import Path

import ratchet


def count_step():
    with open(os.environ["FOLDER"] + ".steps", "ab", buffering=0) as tally:
        tally.write(b".")
        return tally.tell()


class Decay(ratchet.Trainable):
    def setup(self, config):
        self.rate, self.loss = config["rate"], 1.0

    def step(self):
        if "HALT" in os.environ and count_step() >= int(os.environ["HALT"]):
            time.sleep(1)
            os.kill(int(Path(os.environ["FOLDER"], "head.lock").read_text().split()[0]), signal.SIGKILL)
            time.sleep(60)
        self.loss *= 1 - self.rate
        return {"loss": self.loss, "cost": 5 * self.rate}

    def save(self, folder):
        Path(folder, "loss").write_text(repr(self.loss))

    def load(self, folder):
        self.loss = float(Path(folder, "loss").read_text())


ratchet.serve(Decay)

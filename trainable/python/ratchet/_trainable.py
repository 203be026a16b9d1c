"""The base of trainables, and one attempt at running one."""

from __future__ import annotations

import gc
import json
import math
import sys
import time
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, SupportsFloat

from ._held_optimisers import HeldOptimisers
from ._metrics import as_numbers

_LONGEST_UNSAVED_S = 300.0
_UNFINISHED: Mapping[str, SupportsFloat] = {}


class Infeasible(Exception):
    """Says that the config is hopeless: the trial fails without a retry, and the searcher stays away."""

    __module__ = "ratchet"


def unfinished() -> Mapping[str, SupportsFloat]:
    """What `step` returns when it gives way to `should_yield` before the iteration is over."""
    return _UNFINISHED


class Trainable:
    """One attempt at one trial. Override `step`, and both `save` and `load` or neither."""

    def setup(self, config: dict[str, Any]) -> None:
        """Comes first in every attempt."""

    def step(self) -> Mapping[str, SupportsFloat]:
        """Runs one iteration and returns its metrics. A `done` that is true ends the trial."""
        raise NotImplementedError("this trainable has no step()")

    def save(self, dir: Path) -> None:
        """Writes all that later steps depend on into `dir`, which is new and empty."""
        raise _NoSave("this trainable has no save()")

    def load(self, dir: Path) -> None:
        """Comes after `setup`, with a private copy of what `save` wrote."""
        _refuse_missing_load()

    def iteration(self) -> int:
        """The number of steps finished so far, in all attempts."""
        return current.iteration

    def trial_id(self) -> int:
        return int(current.start.get("trial", 0))

    def seed(self) -> int:
        """The same in every attempt at this trial."""
        return int(current.start.get("seed", 0))

    def cpus(self) -> int:
        """This trial's share of the machine, at least 1."""
        return max(1, math.ceil(float(current.start.get("cpus", 1))))

    def work_dir(self) -> Path:
        """A private scratch folder, which does not outlive the attempt."""
        if "work_dir" not in current.start:
            raise RuntimeError("work_dir() exists only under ratchet.serve")
        path = Path(current.start["work_dir"])
        path.mkdir(parents=True, exist_ok=True)
        return path

    def should_yield(self) -> bool:
        """True once Ratchet wants a checkpoint before this step is over. See `unfinished`."""
        return time.monotonic() >= current.save_due or current.interrupted()


class _NoSave(NotImplementedError):
    pass


def _refuse_missing_load() -> NoReturn:
    raise NotImplementedError(
        "this trainable has no load(), so its checkpoints cannot be restored; "
        "override both save() and load(), or neither"
    )


class Attempt:
    """Owns the user's trainable for one attempt, which the `start` order describes."""

    trainable: Trainable

    def __init__(self, start: dict[str, Any], interrupted: Callable[[], bool] = lambda: False) -> None:
        self.start = start
        self.interrupted = interrupted
        self.iteration: int = start.get("iteration", 0)
        self.save_due = math.inf

    def setup(self, make: Callable[[], Trainable]) -> None:
        global current
        current = self
        self.trainable = make()
        config = json.dumps(self.start["config"])  # before `setup` can change it
        self.trainable.setup(self.start["config"])
        self._optimisers = HeldOptimisers(self.trainable, config)

    def load(self) -> None:
        if self.start.get("restore"):
            self.trainable.load(Path(self.start["restore"]))
            if self.start.get("memo"):
                self._optimisers.keep_options(self.trainable, self.start["memo"])

    def memo(self) -> dict[str, str]:
        """The field of `saved` that a later `load` needs, if any."""
        memo = self._optimisers.memo(self.trainable)
        return {"memo": memo} if memo else {}

    def step(self) -> tuple[dict[str, float] | None, float]:
        """Returns the metrics, or None if the step is unfinished, and the seconds that it took."""
        began = time.monotonic()
        self.save_due = began + _LONGEST_UNSAVED_S
        returned = self.trainable.step()
        self.save_due = math.inf
        metrics = None
        if returned is not _UNFINISHED:
            metrics = as_numbers(returned)
            self.iteration += 1
        return metrics, time.monotonic() - began

    def save(self, dir: Path) -> bool:
        try:
            self.trainable.save(dir)
        except _NoSave:
            return False
        if type(self.trainable).load is Trainable.load:  # say so now, not at the first preemption
            _refuse_missing_load()
        return True

    def end(self) -> None:
        left = weakref.ref(self.trainable)
        del self.trainable, self._optimisers
        if left() is not None:  # a cycle would keep its GPU memory and its data loader's processes
            gc.collect()


current = Attempt({})


def flush_log() -> None:
    sys.stdout.flush()
    sys.stderr.flush()

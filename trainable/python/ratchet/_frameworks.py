"""What the callbacks for Lightning and Transformers share."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _script
from ._metrics import numbers_among


def is_on() -> bool:
    """Whether this process is a trial that has a checkpoint. Outside Ratchet the callbacks do nothing."""
    if _script.listener is not None:
        _script.checkpoint_dir()  # raises if `tune` has taken the function for one without state
    return _script.is_script()


class Trainings:
    """Counts a process's trainings, such as the folds of a cross-validation, and the results of them all."""

    def __init__(self) -> None:
        self.finished = 0
        self.results = 0

    def folder(self) -> Path:
        """For the checkpoint of the training that runs or comes next, so that none resumes from another's."""
        return _script.checkpoint_dir() / (f"training-{self.finished + 1}" if self.finished else "")

    def report(self, logged: Mapping[str, Any]) -> None:
        """The result's number takes the history back to its start if the script has not resumed."""
        _script.report({**numbers_among(logged), "training_iteration": self.results})


def from_each_rank(value: Any) -> list[Any]:
    """Every rank must call this. It also waits for them all."""
    group: Any = importlib.import_module("torch.distributed")
    if not (group.is_available() and group.is_initialized()):
        return [value]
    values = [None] * group.get_world_size()
    group.all_gather_object(values, value)
    return values

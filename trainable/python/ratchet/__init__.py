"""Ratchet tunes hyperparameters on machines that may vanish.

`tune` runs an experiment on a function or a `Trainable`, and `load` reads one. A program that an experiment
file names ends with `serve`, or calls `report` after each iteration. Importing this package needs only the
standard library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._errors import Error, ExperimentFailed, InputError, PicklingError, RevisionError
from ._script import checkpoint_dir, iteration, report, seed, trial_id
from ._serve import serve
from ._trainable import Infeasible, Trainable, unfinished

__all__ = [
    "Best",
    "Choice",
    "Constant",
    "Error",
    "ExperimentFailed",
    "Float",
    "Infeasible",
    "InputError",
    "Int",
    "PicklingError",
    "Results",
    "RevisionError",
    "Trainable",
    "Trial",
    "checkpoint_dir",
    "iteration",
    "load",
    "report",
    "seed",
    "serve",
    "trial_id",
    "tune",
    "unfinished",
]

# A trial needs none of these modules, so each is imported when it is first used.
_LAZY = {
    "_results": ("Best", "Results", "Trial", "load"),
    "_space": ("Choice", "Constant", "Float", "Int"),
    "_tune": ("tune",),
}

if TYPE_CHECKING:
    from ._results import Best, Results, Trial, load
    from ._space import Choice, Constant, Float, Int
    from ._tune import tune
else:

    def __getattr__(name: str) -> Any:
        if name in ("huggingface", "lightning"):
            return importlib.import_module(f"{__name__}.{name}")
        for module, names in _LAZY.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})

"""`ratchet.serve`, which runs a trainable for a worker or by hand."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from ._metrics import as_numbers, for_json
from ._runner import Runner
from ._trainable import Attempt, Trainable


def _read_config(path: str) -> dict[str, Any]:
    try:
        config = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error}") from error
    if not isinstance(config, dict):
        raise argparse.ArgumentTypeError(f'{path}: a config must be a JSON object, such as {{"lr": 0.01}}')
    return config


def _run_by_hand(make: Callable[[], Trainable]) -> None:
    parser = argparse.ArgumentParser(
        description="This is a Ratchet trainable. To tune it, name it in an experiment file and use "
        "`ratchet run`. By hand it runs one trial, and prints a line of JSON for each result.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--config", type=_read_config, required=True, metavar="FILE.json", help="the trial's parameters")
    add("--restore", type=Path, metavar="DIR", help="a checkpoint; a number as its name is its iteration")
    add("--seed", type=int, default=0, metavar="N", help="the trial's seed (default 0)")
    add("--steps", type=int, default=3, metavar="N", help="how many steps to run (default 3)")
    add("--cpus", type=int, default=1, metavar="N", help="the trial's share of CPUs (default 1)")
    options, _ = parser.parse_known_args()  # the script may have arguments of its own
    if options.restore and not options.restore.is_dir():
        parser.error(f"--restore: {options.restore} is not a folder")
    name = options.restore.resolve().name if options.restore else ""
    first = int(name) if name.isdecimal() else 0

    with tempfile.TemporaryDirectory(prefix="ratchet-trial-") as work_dir:
        trial = Attempt({**vars(options), "iteration": first, "work_dir": work_dir})
        trial.setup(make)
        trial.load()
        while trial.iteration < first + options.steps:
            metrics, seconds = trial.step()
            while metrics is None:
                metrics, more = trial.step()
                seconds += more
            metrics.update(training_iteration=trial.iteration, time_this_iter_s=seconds)
            print(json.dumps(for_json(metrics)), flush=True)
            if metrics.get("done"):
                break
        trial.end()


class _Function(Trainable):
    def __init__(self, function: Callable[[dict[str, Any]], Any]) -> None:
        self._function = function

    def setup(self, config: dict[str, Any]) -> None:
        self._config = config

    def step(self) -> Mapping[str, SupportsFloat]:
        return {**as_numbers(self._function(self._config)), "done": True}


def serve(trainable: type[Trainable] | Callable[[dict[str, Any]], Mapping[str, SupportsFloat]]) -> None:
    """Serves a subclass of `Trainable`, or a plain function from a config to metrics as a trial of one step.

    Started by a worker, this runs its trials and never returns; it takes over SIGINT and SIGTERM.
    Started by hand with `--config FILE.json`, it runs one trial and catches nothing.
    """
    is_class = isinstance(trainable, type)
    if not callable(trainable) or (isinstance(trainable, type) and not issubclass(trainable, Trainable)):
        raise TypeError(f"serve takes a subclass of ratchet.Trainable or a function, not {trainable!r}")

    def make() -> Trainable:
        return trainable() if isinstance(trainable, type) else _Function(trainable)

    descriptor = os.environ.pop("RATCHET_RUNNER_FD", None)  # a trainable that this one starts is no runner
    if descriptor is None:
        _run_by_hand(make)
    else:
        Runner(int(descriptor), make).serve(saves=is_class)

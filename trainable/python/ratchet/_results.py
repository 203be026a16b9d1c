"""An experiment's results, as `ratchet status`, `best` and `results` give them."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from . import _summary
from ._engine import ask
from ._errors import Error, InputError


def _numbers(metrics: dict[str, Any]) -> dict[str, float]:
    numbers = {name: math.nan if value is None else float(value) for name, value in metrics.items()}
    return numbers | {name: metrics[name] for name in {"training_iteration"} & metrics.keys()}


def _fields_of(kind: type, found: dict[str, Any]) -> dict[str, Any]:
    return {each.name: found.get(each.name) for each in fields(kind)}


@dataclass(frozen=True)
class Best:
    """A trial's best result, with the model that gave it."""

    trial: int
    config: dict[str, Any]
    value: float
    values: dict[str, float]
    iteration: int
    checkpoint: Path | None
    checkpoint_iteration: int | None = field(repr=False)
    checkpoint_value: float | None = field(repr=False)
    runs: int = field(repr=False)
    standard_error: float | None = field(repr=False)
    state: str = field(repr=False)
    revision: int = field(repr=False)


def _best_of(found: dict[str, Any]) -> Best:
    checkpoint = found["checkpoint"] and Path(found["checkpoint"])
    own = {"checkpoint": checkpoint, "value": float(found["value"]), "values": _numbers(found["values"])}
    return Best(**_fields_of(Best, found | own))


@dataclass(frozen=True)
class Trial:
    """A trial, with the fields of `ratchet status --json`. `metrics` are those of its newest result."""

    id: int
    state: str
    config: dict[str, Any]
    value: float | None
    iteration: int
    metrics: dict[str, float] = field(repr=False)
    error: str | None = field(repr=False)
    reason: str | None = field(repr=False)
    seed: int = field(repr=False)
    revision: int = field(repr=False)
    checkpoint_iteration: int | None = field(repr=False)
    diverged_at: int | None = field(repr=False)
    failures: int = field(repr=False)
    preemptions: int = field(repr=False)
    parent: int | None = field(repr=False)
    repeat_of: int | None = field(repr=False)
    forgotten: bool = field(repr=False)
    attempts: list[dict[str, Any]] = field(repr=False)
    _results: Results = field(repr=False, compare=False)

    @property
    def history(self) -> list[dict[str, float]]:
        """The metrics of each of its results, from the first iteration."""
        return self._results.history(self.id)

    @property
    def log(self) -> str:
        """All that it has printed."""
        return str(ask("logs", os.fspath(self._results), str(self.id))["log"])


class Results:
    """An experiment as it was when this object was made. `status` has all of `ratchet status --json`."""

    def __init__(self, dir: str | os.PathLike[str]) -> None:
        self.dir = Path(dir).expanduser().absolute()
        self.status: dict[str, Any] = ask("status", str(self.dir))
        self.name: str = self.status["name"]
        self.state: str = self.status["state"]
        self.metric: str | None = self.status["metric"]
        self.mode: str | None = self.status["mode"]
        self.trials = [
            Trial(**_fields_of(Trial, trial | {"metrics": _numbers(trial["metrics"]), "_results": self}))
            for trial in self.status["trials"]
        ]
        self.front: list[Best] = []
        self._best: Best | str
        try:
            found = ask("best", str(self.dir))
            self._best, self.front = _best_of(found), [_best_of(member) for member in found["front"]]
        except Error as error:
            self._best = str(error)

    @property
    def best(self) -> Best:
        """The best result whose model is saved. If there is none, this raises `Error`, which says why."""
        if isinstance(self._best, str):
            raise Error(self._best)
        return self._best

    def best_where(self, rule: str) -> Best:
        """The best among the results that meet a rule, such as `latency_ms <= 5`."""
        return _best_of(ask("best", str(self.dir), f"--where={rule}"))

    def top(self, count: int) -> list[Best]:
        """The best result of each of the `count` best trials."""
        return [_best_of(found) for found in ask("best", str(self.dir), f"--top={count}")["top"]]

    def history(self, trial: int) -> list[dict[str, float]]:
        """The metrics of each of that trial's results, from the first iteration."""
        known = self.trials[trial]
        history = [row for row in self._histories[known.id] if row["training_iteration"] <= known.iteration]
        if known.metrics and (not history or history[-1]["timestamp"] != known.metrics["timestamp"]):
            raise Error(f"{self.dir} has changed since these results were read; call ratchet.load again")
        return history

    @cached_property
    def _histories(self) -> dict[int, list[dict[str, float]]]:
        histories = defaultdict(list)
        for row in sorted(ask("results", str(self.dir)), key=lambda row: int(row["iteration"])):
            histories[row["trial"]].append(_numbers(row["metrics"]))
        return histories

    def dataframe(self, per: Literal["trial", "result"] = "trial") -> Any:
        """A pandas DataFrame with a row for each trial and its newest metrics, or for each result.

        A parameter's column is `config/NAME`.
        """
        import pandas

        if per not in ("trial", "result"):
            raise InputError(f'per is {per!r}, but it must be "trial" or "result"')
        own = ["trial", "state", "iteration", "value"] if per == "trial" else ["trial", "iteration"]
        rows = []
        for trial in self.trials:
            for metrics in [trial.metrics] if per == "trial" else trial.history:
                iteration = int(metrics.get("training_iteration", 0))
                value = math.nan if trial.value is None else trial.value
                facts = {"trial": trial.id, "state": trial.state, "iteration": iteration, "value": value}
                row = {name: facts[name] for name in own}
                row.update({f"config/{name}": setting for name, setting in trial.config.items()})
                for name, number in metrics.items():
                    row[f"metrics/{name}" if name in row else name] = number
                rows.append(row)
        return pandas.DataFrame(rows, columns=None if rows else own)

    def __fspath__(self) -> str:
        return str(self.dir)

    def __repr__(self) -> str:
        return _summary.as_text(self)

    def _repr_html_(self) -> str:
        return _summary.as_html(self)


def load(dir: str | os.PathLike[str]) -> Results:
    """Reads any experiment's folder, during its run or after it."""
    return Results(dir)

"""Checks the metrics of a result."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from typing import Any

_MAX_METRICS = 10_000
RESERVED = ("training_iteration", "time_this_iter_s", "time_total_s", "timestamp")


def _as_number(name: object, value: Any) -> float:
    if not isinstance(name, str):
        raise TypeError(f"a metric's name must be text, not {name!r}")
    if name in RESERVED:
        raise ValueError(
            f"the result has a metric named `{name}`, which Ratchet adds itself; rename it or leave it out"
        )
    if not isinstance(value, (str, bytes)):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            return float(value)  # NumPy and PyTorch scalars too
    raise TypeError(f"metric `{name}` must be one number, not this {type(value).__name__}")


def as_numbers(metrics: object) -> dict[str, float]:
    if not isinstance(metrics, Mapping):
        raise TypeError(f"a result must be a dict of metrics, not {type(metrics).__name__}")
    if len(metrics) > _MAX_METRICS:
        raise ValueError(f"the result has {len(metrics)} metrics, but the limit is 10,000; report fewer")
    return {name: _as_number(name, value) for name, value in metrics.items()}


def for_json(metrics: dict[str, float]) -> dict[str, float | str]:
    return {name: value if math.isfinite(value) else str(value) for name, value in metrics.items()}


def numbers_among(logged: Mapping[str, Any]) -> dict[str, float]:
    """What a result can hold of all that a framework has logged."""
    numbers = {}
    for name, value in logged.items():
        with contextlib.suppress(TypeError, ValueError):
            numbers[name] = _as_number(name, value)
    return numbers

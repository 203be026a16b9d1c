"""The parameters of a space, and settings as the plain values of an experiment file."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from ._errors import InputError

_UNSET: Any = object()


class _Parameter:
    """`when` names the values that other parameters must have for this one to be in a config, as in
    `when={"optimiser": "sgd"}`. `was` is the value that earlier trials had, for a parameter that is new."""

    def __init__(self, when: Mapping[str, Any] | None, was: Any, **keys: Any) -> None:
        self.keys = keys
        if when is not None:
            self.keys["when"] = when
        if was is not _UNSET:
            self.keys["was"] = was

    def __repr__(self) -> str:
        keys = (f"{name}={value!r}" for name, value in self.keys.items() if name != "type")
        return f"{type(self).__name__}({', '.join(keys)})"


class Float(_Parameter):
    """A number from `low` to `high`, both included. With a step: `low`, `low + step` and so on."""

    def __init__(
        self,
        low: float,
        high: float,
        *,
        log: bool = False,
        step: float | None = None,
        when: Mapping[str, Any] | None = None,
        was: float = _UNSET,
    ) -> None:
        super().__init__(when, was, type="float", low=low, high=high, log=log, step=step)


class Int(_Parameter):
    """A whole number from `low` to `high`, both included."""

    def __init__(
        self,
        low: int,
        high: int,
        *,
        log: bool = False,
        step: int | None = None,
        when: Mapping[str, Any] | None = None,
        was: int = _UNSET,
    ) -> None:
        super().__init__(when, was, type="int", low=low, high=high, log=log, step=step)


class Choice(_Parameter):
    """One of `values`: numbers, booleans, texts, `None`, or lists of these. A tuple arrives as a list."""

    def __init__(self, values: Iterable[Any], *, when: Mapping[str, Any] | None = None, was: Any = _UNSET):
        if isinstance(values, (set, frozenset)):  # its order differs from one process to the next
            values = sorted(values, key=repr)
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        super().__init__(when, was, type="choice", values=list(values) if is_list else values)


class Constant(_Parameter):
    """Always `value`. Without `when` or `was`, the bare value does as well."""

    def __init__(self, value: Any, *, when: Mapping[str, Any] | None = None, was: Any = _UNSET) -> None:
        super().__init__(when, was, type="constant", value=value)


def plain(value: Any, key: str) -> Any:
    """`value` as JSON can hold it. `key` is its path in the settings, for messages."""
    if isinstance(value, _Parameter):
        value = value.keys
    elif hasattr(type(value), "tolist"):  # NumPy's and PyTorch's arrays and scalars
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{key} is {value}, but it must be a finite number")
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: plain(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [plain(item, f"{key}.{index}") for index, item in enumerate(value)]
    advice = "; list names in a ratchet.Choice, and look them up in the function" * key.startswith("space.")
    raise InputError(
        f"{key} is {value!r:.200}, but settings hold only numbers, booleans, texts, None, lists, "
        f"and dicts with texts as keys{advice}"
    )

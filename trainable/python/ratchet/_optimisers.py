"""Lets a clone keep the options of its own config when it restores its parent's PyTorch optimiser."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, (list, tuple)) else isinstance(value, (int, float))


def _with_parts(schedulers: Iterable[Any]) -> list[Any]:
    return [part for one in schedulers for part in (one, *_with_parts(getattr(one, "_schedulers", ())))]


def _holders(optimisers: Iterable[Any], schedulers: Iterable[Any]) -> list[dict[str, Any]]:
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    return groups + [vars(scheduler) for scheduler in _with_parts(schedulers)]


def options_of(optimisers: Iterable[Any], schedulers: Iterable[Any] = ()) -> str:
    """Before the first step and before any load, these are the options that the config has given."""
    return json.dumps(
        [
            {name: value for name, value in holder.items() if _is_plain(value) and name != "params"}
            for holder in _holders(optimisers, schedulers)
        ]
    )


def keep_options(given: str, given_before: str, optimisers: Iterable[Any], schedulers: list[Any]) -> None:
    """After a load, sets each option that the saved run did not begin with.

    A rate is scaled, so that it keeps the point that its schedule has reached.
    """
    if given == given_before:
        return
    for holder, new, old in zip(
        _holders(optimisers, schedulers), json.loads(given), json.loads(given_before)
    ):
        rate, old_rate = (options.get("initial_lr", options.get("lr")) for options in (new, old))
        if rate != old_rate:
            holder["lr"] = holder["lr"] * rate / old_rate if old_rate else rate
        for name, value in new.items():
            if value != old.get(name) and name != "lr":
                holder[name] = tuple(value) if isinstance(holder.get(name), tuple) else value
    for scheduler in _with_parts(schedulers):
        groups = getattr(getattr(scheduler, "optimizer", None), "param_groups", ())
        scheduler._last_lr = [group["lr"] for group in groups]
        if hasattr(scheduler, "base_lrs"):
            scheduler.base_lrs = [group.get("initial_lr", group["lr"]) for group in groups]

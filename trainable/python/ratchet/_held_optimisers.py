"""Finds the PyTorch optimisers of a `Trainable`, so that `load` cannot give a clone its parent's options."""

from __future__ import annotations

import copy
import gc
import json
import sys
from types import ModuleType
from typing import Any, NamedTuple

from ._optimisers import Beginning, group_options, groups_of, scheduler_states

_DEPTH = 4
_MOST_PARTS = 200  # a larger container holds data


class _Held(NamedTuple):
    optimisers: list[Any]
    schedulers: list[Any]  # PyTorch's, without those that are a part of another
    other_schedulers: list[Any]  # such as timm's, whose steps cannot be replayed


def _attributes_of(owner: Any) -> dict[str, Any]:
    """It runs none of the owner's code, which may be a proxy's."""
    try:
        return dict(object.__getattribute__(owner, "__dict__"))
    except AttributeError:
        return {}


def _parts_of(owner: Any) -> list[Any]:
    if issubclass(type(owner), (type, ModuleType)):
        return []
    if issubclass(type(owner), (dict, list, tuple)):
        return gc.get_referents(owner) if len(owner) <= _MOST_PARTS else []
    return [
        *_attributes_of(owner).values(),
        *(gc.get_referents(owner) if hasattr(type(owner), "__slots__") else ()),
    ]


def _find_among(level: list[Any], optimiser_type: type) -> _Held:
    optimisers: dict[int, Any] = {}
    schedulers: dict[int, Any] = {}
    others: dict[int, Any] = {}
    for _ in range(_DEPTH):
        parts, level = {id(part): part for part in level}, []
        for key, part in parts.items():
            if issubclass(type(part), optimiser_type):
                optimisers[id(part.param_groups)] = part  # a wrapper has the groups of what it wraps
            elif any(kind.__module__ == "torch.optim.lr_scheduler" for kind in type(part).__mro__):
                schedulers[key] = part
                optimisers[id(part.optimizer.param_groups)] = part.optimizer
            else:
                inside = _parts_of(part)
                level += inside
                if hasattr(type(part), "load_state_dict") and any(
                    issubclass(type(one), optimiser_type) for one in _attributes_of(part).values()
                ):
                    others[key] = part
    inner = {id(part) for outer in schedulers.values() for part in getattr(outer, "_schedulers", ())}
    return _Held(
        [*optimisers.values()],
        [one for key, one in schedulers.items() if key not in inner],
        [*others.values()],
    )


def _find_in(trainable: object) -> _Held:
    """Among its attributes, or else among the variables of its module."""
    torch = sys.modules.get("torch")
    if torch is None:
        return _Held([], [], [])
    held = _find_among(_parts_of(trainable), torch.optim.Optimizer)
    variables = _attributes_of(sys.modules.get(type(trainable).__module__))
    return held if held.optimisers else _find_among([*variables.values()], torch.optim.Optimizer)


def _rates(optimisers: list[Any]) -> list[str]:
    return [str(group.get("lr")) for group in groups_of(optimisers)]


def _numbers_of(scheduler: Any) -> dict[str, Any]:
    def is_plain(value: Any) -> bool:
        return all(map(is_plain, value)) if type(value) in (list, tuple) else type(value) in (int, float)

    return {name: copy.copy(value) for name, value in _attributes_of(scheduler).items() if is_plain(value)}


class HeldOptimisers:
    """It is made right after `setup`. `load` may replace the objects, so each call finds them again."""

    def __init__(self, trainable: object, config: str) -> None:
        held = _find_in(trainable)
        self._were_set_up = bool(held.optimisers)
        self._config = json.loads(config)
        self._beginning = Beginning(group_options(held.optimisers), scheduler_states(held.schedulers), config)
        self._others = Beginning([], [*map(_numbers_of, held.other_schedulers)], config)

    def memo(self, trainable: object) -> str:
        """What goes with a checkpoint. It is empty if there is no optimiser."""
        rates = _rates(_find_in(trainable).optimisers)
        return json.dumps([self._config, self._beginning.text, self._others.text, rates]) if rates else ""

    def keep_options(self, trainable: object, memo: str) -> None:
        """After `load`. A rate that `load` has set by itself stays."""
        saved_config, saved_text, others_text, saved_rates = json.loads(memo)
        if all(self._config.get(name, value) == value for name, value in saved_config.items()):
            return
        held = _find_in(trainable)
        are_restored = _rates(held.optimisers) == saved_rates
        if are_restored and not self._were_set_up:
            raise RuntimeError(
                "this clone has got its parent's options back, since its optimiser does not exist after "
                "`setup`; make the optimiser there"
            )
        if are_restored:
            self._beginning.keep(saved_text, held.optimisers, held.schedulers)
        else:
            self._beginning.take_back(saved_text, held.optimisers, held.schedulers)
        self._others.take_back(others_text, [], held.other_schedulers)

"""Finds the PyTorch optimisers of a `Trainable`, so that `load` cannot give a clone its parent's options."""

from __future__ import annotations

import gc
import json
import sys
from types import ModuleType
from typing import Any

from ._optimisers import Beginning, group_options, groups_of, scheduler_states

_DEPTH = 4
_MOST_PARTS = 200  # a larger container holds data


def _parts_of(owner: Any) -> list[Any]:
    """It runs none of the owner's code, which may be a proxy's."""
    if issubclass(type(owner), (type, ModuleType)):
        return []
    if not issubclass(type(owner), (dict, list, tuple)):
        try:
            return list(object.__getattribute__(owner, "__dict__").values())
        except AttributeError:
            return []
    return gc.get_referents(owner) if len(owner) <= _MOST_PARTS else []


def _find_in(trainable: object) -> tuple[list[Any], list[Any]]:
    """Its optimisers and its schedulers. One that is a part of another is left to that."""
    torch = sys.modules.get("torch")
    if torch is None:
        return [], []
    optimisers: dict[int, Any] = {}
    schedulers: dict[int, Any] = {}
    level = [trainable]
    for _ in range(_DEPTH):
        parts = {id(part): part for owner in level for part in _parts_of(owner)}
        level = []
        for key, part in parts.items():
            if issubclass(type(part), torch.optim.Optimizer):
                optimisers[id(part.param_groups)] = part  # a wrapper has the groups of what it wraps
            elif any(kind.__module__ == "torch.optim.lr_scheduler" for kind in type(part).__mro__):
                schedulers[key] = part
                optimisers[id(part.optimizer.param_groups)] = part.optimizer
            else:
                level.append(part)
    inner = {id(part) for outer in schedulers.values() for part in getattr(outer, "_schedulers", ())}
    return [*optimisers.values()], [one for key, one in schedulers.items() if key not in inner]


def _rates(optimisers: list[Any]) -> list[str]:
    return [str(group.get("lr")) for group in groups_of(optimisers)]


class HeldOptimisers:
    """It is made right after `setup`. `load` may replace the objects, so each call finds them again."""

    def __init__(self, trainable: object, config: str) -> None:
        optimisers, schedulers = _find_in(trainable)
        self.exist = bool(optimisers)
        self._config = json.loads(config)
        self._beginning = Beginning(group_options(optimisers), scheduler_states(schedulers), config)

    def memo(self, trainable: object) -> str:
        """What goes with a checkpoint."""
        return json.dumps([self._config, self._beginning.text, _rates(_find_in(trainable)[0])])

    def keep_options(self, trainable: object, memo: str) -> None:
        """After `load`. A rate that `load` has set by itself stays."""
        saved_config, saved_text, saved_rates = json.loads(memo)
        if all(self._config.get(name, value) == value for name, value in saved_config.items()):
            return
        optimisers, schedulers = _find_in(trainable)
        if _rates(optimisers) == saved_rates:
            self._beginning.keep(saved_text, optimisers, schedulers)
        else:
            self._beginning.take_back(saved_text, optimisers, schedulers)

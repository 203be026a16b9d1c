"""Lets a clone keep the options of its own config when it restores its parent's PyTorch optimiser."""

from __future__ import annotations

import copy
import json
import os
import warnings
from collections.abc import Iterable
from typing import Any


def _copied(value: Any) -> Any:
    """Only containers are copied, since a scheduler's state may refer to the whole model."""
    if isinstance(value, dict):
        same_kind = copy.copy(value)
        for name, part in value.items():
            same_kind[name] = _copied(part)
        return same_kind
    return [_copied(part) for part in value] if isinstance(value, list) else value


def _as_json(value: Any) -> str:
    return json.dumps(value, default=lambda _: None, skipkeys=True)


def groups_of(optimisers: Iterable[Any]) -> list[dict[str, Any]]:
    return [group for optimiser in optimisers for group in optimiser.param_groups]


def _steps_of(scheduler: Any) -> int:
    parts = getattr(scheduler, "_schedulers", ())
    return max([getattr(scheduler, "last_epoch", 0), *map(_steps_of, parts)])


def group_options(optimisers: Iterable[Any]) -> list[dict[str, Any]]:
    return [{name: group[name] for name in group if name != "params"} for group in groups_of(optimisers)]


def scheduler_states(schedulers: Iterable[Any]) -> list[dict[str, Any]]:
    return [_copied(scheduler.state_dict()) for scheduler in schedulers]


class Beginning:
    """The options that the config has given, as they were before the first step and before any load."""

    def __init__(
        self, groups: list[dict[str, Any]], schedulers: list[dict[str, Any]], config: str | None = None
    ) -> None:
        config = config or os.environ.get("RATCHET_CONFIG")
        self._groups = groups
        self._schedulers = schedulers
        self.text = _as_json([config, groups, schedulers])

    def keep(self, saved_text: str, optimisers: list[Any], schedulers: list[Any]) -> None:
        """After the load of a run that had another config, sets what this config gives at that step."""
        config, groups, states = json.loads(self.text)
        saved_config, saved_groups, saved_states = json.loads(saved_text)
        if config == saved_config:
            return
        for group, own, new, old in zip(groups_of(optimisers), self._groups, groups, saved_groups):
            rate, old_rate = (options.get("initial_lr", options.get("lr")) for options in (new, old))
            if [*map(sorted, states)] != [*map(sorted, saved_states)]:  # its parent had other schedulers
                group["lr"] = own["lr"]
            elif rate != old_rate:  # it keeps the share to which plateaus have cut it
                group["lr"] = group["lr"] * rate / old_rate if old_rate else rate
            group.update({name: own[name] for name in new if name != "lr" and new[name] != old.get(name)})
        known = list(zip(schedulers, self._schedulers, states, saved_states))
        for scheduler, own, new, old in known:
            if hasattr(scheduler, "patience"):
                vars(scheduler).update({name: own[name] for name in new if new[name] != old.get(name)})
        self._replay([(one, own) for one, own, _, _ in known if not hasattr(one, "patience")], optimisers)
        for scheduler in schedulers:
            if hasattr(scheduler, "lr_lambdas"):  # its functions are this config's, since they are not saved
                for index, group in enumerate(scheduler.optimizer.param_groups):
                    scheduler.base_lrs[index] = group["initial_lr"]
                    if not self._schedulers:
                        group["lr"] = group["initial_lr"] * scheduler.lr_lambdas[index](scheduler.last_epoch)
            scheduler._last_lr = [group["lr"] for group in scheduler.optimizer.param_groups]

    def take_back(self, saved_text: str, optimisers: list[Any], schedulers: list[Any]) -> None:
        """Like `keep`, but sets only the options that are just as the other config gave them."""
        _, groups, states = json.loads(self.text)
        _, saved_groups, saved_states = json.loads(saved_text)
        for now, own, new, old in [
            *zip(groups_of(optimisers), self._groups, groups, saved_groups),
            *zip([vars(one) for one in schedulers], self._schedulers, states, saved_states),
        ]:
            for name in new.keys() & old.keys() & now.keys():
                if new[name] != old[name] == json.loads(_as_json(now[name])):
                    now[name] = own[name]

    def _replay(self, schedules: list[tuple[Any, dict[str, Any]]], optimisers: list[Any]) -> None:
        """A scheduler that was not restored has taken no steps, and goes on from the rate that it finds."""
        scheduled = set(map(id, groups_of(one.optimizer for one, _ in schedules if _steps_of(one) > 0)))
        for group, own in zip(groups_of(optimisers), self._groups):
            if id(group) in scheduled:
                group.update(own)
        steps = [_steps_of(scheduler) for scheduler, _ in schedules]
        for scheduler, state in schedules:
            scheduler.load_state_dict(_copied(state))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the optimiser takes no steps
            for (scheduler, _), count in zip(schedules, steps):
                for _ in range(count):
                    scheduler.step()

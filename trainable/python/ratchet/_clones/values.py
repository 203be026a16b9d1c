"""What the reading knows of a value: where it may come from, and which objects it may be."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

UNKNOWN = object()
GIVEN = object()  # the constant of the parameter itself, of which only this is used: it is not None

# All the members of these are known. Any other kind of object has further ones, which are like itself.
_CLOSED = {"table", "list", "instance", "scope", "class", "function", "method"}


@dataclass(eq=False)
class Thing:
    """An object of the running script. One stands for all that the same call makes."""

    kind: str
    about: Any = None
    parent: Thing | None = None
    children: dict[Hashable, Thing] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.kind not in _CLOSED


@dataclass(frozen=True)
class Value:
    tuned: bool = False  # it is made from the parameter
    foreign: bool = False  # it may come from a file, as anything does whose origin is not known
    lost: ast.AST | None = None  # here it became a choice between a tuned value and a foreign one
    trained: int = 0  # the depth of the loop that works the parameter into it step by step, if one does
    is_model: bool = False  # it is tuned only in that a loop has trained it
    is_occasional: bool = False  # it is tuned in some steps, and not in others
    depth: int = 0  # how many loops were running when its variable was last given a new beginning
    sources: frozenset[tuple[Thing, Hashable]] = frozenset()  # the variables that it is surely computed from
    things: frozenset[Thing] = frozenset()
    is_vague: bool = False  # it is one of several objects, so a write to it may miss the one that is read
    may_be_absent: bool = False  # as a member, which only some ways have set
    constant: Any = UNKNOWN

    def of_kind(self, *kinds: str) -> list[Thing]:
        return [thing for thing in self.things if thing.kind in kinds]

    def being(self, *things: Thing) -> Value:
        """A value of the same origin that is these objects."""
        return replace(self, things=frozenset(things), is_vague=False, constant=UNKNOWN)

    @property
    def is_at_stake(self) -> bool:
        return self.tuned or self.lost is not None

    @property
    def is_setting(self) -> bool:
        return self.is_at_stake and not self.is_model


FRESH = Value()
FOREIGN = Value(foreign=True)
TUNED = Value(tuned=True)


def mix(values: Iterable[Value]) -> Value:
    """What is computed from all of these."""
    parts = [FRESH, *values]
    return Value(
        tuned=any(part.tuned for part in parts),
        foreign=any(part.foreign for part in parts),
        lost=next((part.lost for part in parts if part.lost), None),
        trained=max(part.trained for part in parts),
        is_model=any(part.is_model for part in parts) and not any(part.is_setting for part in parts),
        is_occasional=any(part.is_occasional for part in parts),
        sources=frozenset().union(*(part.sources for part in parts)),
    )


def either(values: Iterable[Value], place: ast.AST, condition: Value = FRESH) -> Value:
    """What is one of these, as `condition` chooses."""
    parts = list(values)
    if not parts:
        return FRESH
    mixed = mix(parts)
    origins = {(part.tuned, part.foreign) for part in parts} - {(False, False)}
    is_constant = all(part.constant == parts[0].constant for part in parts)
    return replace(
        mixed,
        tuned=mixed.tuned or condition.tuned,
        # A count or a flag may differ between a first attempt and a later one.
        foreign=mixed.foreign or not (is_constant or mixed.tuned or condition.tuned),
        lost=mixed.lost
        or (place if len(origins) > 1 or (condition.tuned and (False, True) in origins) else None),
        depth=max(part.depth for part in parts),
        sources=frozenset.intersection(*(part.sources for part in parts)),
        things=frozenset().union(*(part.things for part in parts)),
        is_vague=any(part.is_vague for part in parts),
        constant=parts[0].constant if is_constant and not condition.tuned else UNKNOWN,
    )


@dataclass
class Call:
    """The arguments of a call. `rest` stands for those of a `*` or a `**` whose places are not known."""

    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    rest: Value | None = None

    def all(self) -> list[Value]:
        return [*self.positional, *self.named.values(), *([self.rest] if self.rest else [])]

    def but(self, count: int, *names: str) -> list[Value]:
        """All but the first `count`, and those with these names."""
        named = {name: value for name, value in self.named.items() if name not in names}
        return Call(self.positional[count:], named, self.rest).all()

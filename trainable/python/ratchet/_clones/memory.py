"""The members of every object at one place in a script, over all the ways that lead there."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from .question import Doubt
from .values import FOREIGN, FRESH, UNKNOWN, Thing, Value, either, mix

ANY = UNKNOWN  # as a key: every member that has no entry of its own
_BASE = object()  # as a key: what the members of an open object were like before the first write to it
_DEEPEST_MEMBER = 4
# Any other kind of object is a library's, which may know it by another name and load over it.
_MAY_HOLD_IT = {"table", "list", "instance", "scope", "class", "number", "data", "estimator"}
_OPTIONS_OF_OPTIMISERS = ("lr", "learning_rate", "momentum", "weight_decay")
GROUP = object()  # what a table is about, if it is a group of an optimiser

Members = Mapping[Hashable, Value]
State = dict[Thing, Members]


@dataclass(frozen=True)
class Fork:
    """Why a script takes one way or another."""

    condition: Value = FRESH
    is_rare: bool = False  # a way may be taken only in a first attempt, so what it alone does is no training
    is_count: bool = False  # the condition says how often a loop runs

    def marks(self, chosen: Value, values: list[Value]) -> Value:
        is_occasional = self.is_rare and len({value.tuned for value in values}) > 1
        return replace(chosen, is_occasional=True) if is_occasional else chosen

    def __or__(self, other: Fork) -> Fork:
        return Fork(mix([self.condition, other.condition]), self.is_rare or other.is_rare)


def quoted(node: ast.AST) -> str:
    line = ast.unparse(node).split("\n")[0]
    return f"`{line if len(line) < 80 else line[:77] + '...'}`"


class Memory:
    def __init__(self) -> None:
        self.files = Thing("foreign")  # has a member for each call that saves the parameter
        self.state: State = {self.files: {_BASE: FOREIGN}}
        self.depth = 0  # of loops
        self.place: ast.AST = ast.Pass()
        self.calls: tuple[ast.AST, ...] = ()
        self.uses: list[ast.AST] = []  # that have trained with the parameter
        self.is_felt = False  # a loop or a trainer has used the parameter, if only to report it
        self.is_steered = False  # the parameter decides whether this code runs
        self.may_train = False  # it is in a loop or in a trainer
        self.copied: set[Thing] = set()  # each stands for its deep copies too
        self._things: dict[Hashable, Thing] = {}

    def thing(self, kind: str, key: Hashable, about: object = None) -> Thing:
        thing = self._things.setdefault((kind, key), Thing(kind))
        thing.about = about
        return thing

    def new(
        self, kind: str, origin: Value = FRESH, members: Members = {}, tag: Hashable = 0, about: object = None
    ) -> Value:
        """`tag` tells apart the objects that one expression makes."""
        thing = self.thing(kind, (self.calls, self.place, tag), about)
        self._forget(thing)
        made = replace(origin.being(thing), depth=self.depth)
        self.state[thing] = {_BASE: made.being(), **members} if thing.is_open and members else dict(members)
        return made

    def _forget(self, thing: Thing) -> None:
        for child in thing.children.values():
            self.state.pop(child, None)
            self._forget(child)

    def new_list(self, items: Iterable[Value], tag: Hashable = 0) -> Value:
        return self.new("list", members=dict(enumerate(items)), tag=tag)

    def _is_written(self, thing: Thing) -> bool:
        return thing in self.state or any(map(self._is_written, thing.children.values()))

    def _entries(self, owner: Value) -> list[Hashable]:
        found = [key for thing in owner.things for key in self.state.get(thing, {})]
        found += [
            key for one in owner.things for key, child in one.children.items() if self._is_written(child)
        ]
        return list(dict.fromkeys(found))

    def keys(self, owner: Value) -> list[Hashable]:
        return [key for key in self._entries(owner) if key is not _BASE and key is not ANY]

    def is_known(self, owner: Value) -> bool:
        """Whether it has just the members that `keys` gives."""
        return len(owner.things) == 1 and all(
            not thing.is_open and ANY not in self.state.get(thing, {}) for thing in owner.things
        )

    def items(self, owner: Value) -> list[Value] | None:
        """Those of a list, if they are known one by one."""
        if not self.is_known(owner) or not owner.of_kind("list"):
            return None
        return [self.read(owner, index) for index in range(len(self.keys(owner)))]

    def _member(self, thing: Thing, members: Members, key: Hashable, like: Value) -> Value | None:
        if key in members:
            return members[key]
        if ANY in members:
            return replace(members[ANY], is_vague=True)
        if not thing.is_open:
            return None
        line = [thing]
        while line[-1].parent:
            line.append(line[-1].parent)
        if len(line) > _DEEPEST_MEMBER:
            return like.being(thing)
        kind = thing.kind if thing.kind in ("number", "data") else "foreign"
        return like.being(thing.children.setdefault(key, Thing(kind, parent=thing)))

    def _find(self, owner: Value, keys: list[Hashable]) -> Value | None:
        places = [(thing, key) for thing in owner.things for key in keys]
        members = [self._member(thing, self.state.get(thing, {}), key, owner) for thing, key in places]
        if not any(members):
            return None
        value = either(filter(None, members), self.place)
        return replace(
            value,
            tuned=value.tuned or (owner.tuned and not any(thing.is_open for thing in owner.things)),
            lost=value.lost or owner.lost,
            sources=value.sources | owner.sources | frozenset(places),
            is_vague=value.is_vague or owner.is_vague or ANY in keys,
        )

    def find(self, owner: Value, key: Hashable) -> Value | None:
        return self._find(owner, [*self.keys(owner), ANY] if key is ANY else [key])

    def read(self, owner: Value, key: Hashable) -> Value:
        return self.find(owner, key) or owner.being()

    def others(self, owner: Value) -> Value | None:
        """The members that `keys` does not give."""
        return self._find(owner, [ANY])

    def _put(self, owner: Value, key: Hashable, value: Value, is_sure: bool) -> None:
        may_hold_it = all(thing.kind in _MAY_HOLD_IT for thing in owner.things) and owner.things
        if not may_hold_it and (key in _OPTIONS_OF_OPTIMISERS or self.whole(value).is_at_stake):
            raise Doubt(
                f"{quoted(self.place)} in its script gives it to an object that Ratchet does not know"
            )
        for thing in owner.things:
            members = {**({_BASE: owner.being()} if thing.is_open else {}), **self.state.get(thing, {})}
            old = self._member(thing, members, key, owner)
            # A rate that is written into a group may have come from the optimiser's own saved one.
            replaces = is_sure and not (thing.about is GROUP and value.foreign and not value.tuned)
            new = either([old, value], self.place) if old and not replaces else value
            may_be_absent = not is_sure and (not old or old.may_be_absent)
            self.state[thing] = {**members, key: replace(new, may_be_absent=may_be_absent)}

    def is_there(self, owner: Value, key: Hashable) -> bool:
        members = [self.state.get(thing, {}).get(key) for thing in owner.things]
        return all(member and not member.may_be_absent for member in members)

    def write(self, owner: Value, key: Hashable, value: Value, is_sure: bool = True) -> None:
        """A write that is not sure may leave the member as it is."""
        value = self._settled(self.find(owner, key), value, {(thing, key) for thing in owner.things})
        is_sure = is_sure and key is not ANY and not owner.is_vague and not self._has_other_names(owner)
        for each in [*self.keys(owner), ANY] if key is ANY else [key]:
            self._put(owner, each, value, is_sure)

    def _has_other_names(self, owner: Value) -> bool:
        """Whether it is one of several objects, which the script may also reach one by one."""
        if len(owner.things) < 2 or owner.things & self.copied:
            return bool(owner.things & self.copied)
        live = [thing for thing in self.state if thing.kind in ("scope", "class")]
        seen = set(live)
        for thing in live:
            named = [value.things for value in self.state.get(thing, {}).values()]
            for things in [*named, *(frozenset([child]) for child in thing.children.values())]:
                if things & owner.things and things != owner.things:
                    return True
                live += things - seen
                seen |= things
        return False

    def holders_of(self, value: Value) -> int:
        return sum(
            bool(one.things & value.things) for members in self.state.values() for one in members.values()
        )

    def change(self, owner: Value, change: Value) -> None:
        """Computes each member from itself and `change`."""
        for key in [*self.keys(owner), ANY]:
            if old := self._find(owner, [key]):
                new = replace(mix([old, change]), things=old.things)
                self._put(owner, key, self._settled(old, new, {(one, key) for one in owner.things}), True)

    def add(self, owner: Value, value: Value) -> None:
        """Gives it one more member, whose key is not known."""
        self._put(owner, ANY, value, False)

    def merge(self, target: Value, source: Value) -> None:
        """As `dict.update` does."""
        if others := self.others(source):
            self.write(target, ANY, others)
        for key in self.keys(source):
            self.write(target, key, self.read(source, key), self.is_there(source, key))

    def _settled(self, old: Value | None, value: Value, places: set[tuple[Thing, Hashable]]) -> Value:
        """It is training if a loop computes restored state from itself and the parameter."""
        if not old or not places & value.sources or old.depth >= self.depth:
            return replace(value, depth=self.depth)
        if old.foreign and not old.tuned and (value.tuned or value.trained) and not value.is_occasional:
            value = replace(value, tuned=False, foreign=True, trained=old.depth + 1)
        return replace(value, depth=old.depth)

    def leave_loop(self, has_reported: bool) -> None:
        """What the loop has trained is now made from the parameter, and a load over it would be a loss."""

        def after(thing: Thing, value: Value) -> Value:
            if thing is self.files:  # what the training saves is no file that is written only once
                return replace(value, trained=0) if has_reported else value
            if value.trained > self.depth:
                value = replace(value, tuned=True, trained=0, is_model=has_reported and not value.is_at_stake)
            return replace(value, depth=self.depth) if value.depth > self.depth else value

        self.state = {
            thing: {key: after(thing, value) for key, value in members.items()}
            for thing, members in self.state.items()
        }

    def members(self, owner: Value) -> dict[Hashable, Value]:
        """Those that the script has set."""
        found = {key: self._find(owner, [key]) for key in self._entries(owner) if key is not _BASE}
        return {key: value for key, value in found.items() if value}

    def reachable(self, values: Iterable[Value]) -> list[Value]:
        """The values, their members, and so on."""
        found, seen = list(values), set()
        for value in found:
            if value.things and value.things not in seen and not value.of_kind("scope", "class"):
                seen.add(value.things)
                found += self.members(value).values()
        return found

    def whole(self, *values: Value) -> Value:
        return mix(self.reachable(values))

    def use(self, *values: Value, trains: bool | None = None) -> Value:
        """The script uses all that is in them. Unless the caller knows, it trains if it is in a loop."""
        whole = self.whole(*values)
        if whole.lost:
            raise Doubt(f"{quoted(self.place)} in its script may use a restored value in place of it")
        self.is_felt = self.is_felt or (whole.tuned and bool(self.may_train or trains))
        if whole.tuned and not whole.is_model and (self.may_train if trains is None else trains):
            self.uses.append(self.place)
        return whole

    def join(self, states: Iterable[State | None], fork: Fork = Fork()) -> State | None:
        """The state where several ways meet."""
        ways = [state for state in states if state is not None]
        if len(ways) < 2:
            return dict(ways[0]) if ways else None
        joined: State = {}
        for thing in {thing: None for state in ways for thing in state}:
            root = thing
            while root.parent:
                root = root.parent
            sides = [state.get(thing, {}) for state in ways if thing in state or root in state]
            joined[thing] = (
                sides[0] if all(side == sides[0] for side in sides) else self._joined(thing, sides, fork)
            )
        return joined

    def _joined(self, thing: Thing, sides: list[Members], fork: Fork) -> Members:
        bases = [side[_BASE] for side in sides if _BASE in side]
        members: dict[Hashable, Value] = {_BASE: bases[0]} if bases else {}
        for key in {key: None for side in sides for key in side if key is not _BASE}:
            found = [
                self._member(thing, side, key, side.get(_BASE) or (bases or [FOREIGN])[0]) for side in sides
            ]
            values = [value for value in found if value]
            if len(values) < len(found) and fork.condition.tuned:  # the parameter decides whether it is there
                members[key] = replace(either(values, self.place), tuned=True)
            elif all(value == values[0] for value in values):
                members[key] = values[0]
            else:
                members[key] = self._chosen(
                    values, replace(fork, condition=FRESH) if thing is self.files else fork
                )
            if len(values) < len(found) or any(value.may_be_absent for value in values):
                members[key] = replace(members[key], may_be_absent=True)
            if thing is self.files and members[key].lost and isinstance(key, ast.AST):
                raise Doubt(f"{quoted(key)} in its script saves it only sometimes, and may leave the old one")
        return members

    def _chosen(self, values: list[Value], fork: Fork) -> Value:
        chosen = fork.marks(either(values, self.place), values)
        is_partly_trained = any(v.trained for v in values) and any(
            v.foreign and not v.trained for v in values
        )
        if fork.is_rare and is_partly_trained:
            chosen = replace(chosen, lost=chosen.lost or self.place)
        if not fork.condition.tuned or chosen.lost:
            return chosen
        is_carried = chosen.depth < self.depth and not fork.condition.is_occasional
        if chosen.foreign and not chosen.tuned and is_carried:
            return replace(chosen, trained=chosen.depth + 1)
        return replace(chosen, tuned=True) if fork.is_count else either(values, self.place, fork.condition)

    def note_save(self, call: ast.AST) -> None:
        self.state[self.files] = {**self.state[self.files], call: Value(foreign=True, trained=1)}

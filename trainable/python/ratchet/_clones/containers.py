"""What Python's built-in functions and methods do to lists and dicts."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from .memory import ANY
from .values import FOREIGN, FRESH, Call, Value, either, mix

if TYPE_CHECKING:
    from .program import Program


class Containers:
    """`_of_NAME` stands for a function, and `_of_method_NAME` for a method, whose object comes first."""

    def __init__(self, program: Program) -> None:
        self.program, self.memory = program, program.memory

    def _on_container(self, name: str, call: Call) -> Value | None:
        known: Callable[[Call], Value | None] | None = getattr(
            self, "_of_" + name.replace(".", "method_"), None
        )
        return known(call) if known and call.positional and not call.rest else None

    def _copy(self, call: Call) -> Value:
        memory, first = self.memory, (call.positional or [FRESH])[0]
        if "deepcopy" in ast.unparse(memory.place) or "asdict" in ast.unparse(memory.place):
            memory.copied.update(*(part.things for part in memory.reachable([first])[1:]))
        if first.things and not first.of_kind("table", "instance", "foreign", "data"):
            return (
                memory.new("number", memory.whole(first))
                if not first.of_kind("list")
                else self._of_list(call)
            )
        instances = first.of_kind("instance") if "copy" in ast.unparse(memory.place) else []
        made = memory.new("instance", about=instances[0].about) if instances else memory.new("table")
        self._of_method_update(replace(call, positional=[made, *call.positional]))
        if call.rest:
            memory.write(made, ANY, call.rest, is_sure=False)
            self._of_method_update(Call([made], call.named))
        return replace(made, tuned=first.tuned, lost=first.lost)

    def _of_method_update(self, call: Call) -> Value:
        for source in call.positional[1:]:
            pairs = self.memory.read(self.memory.read(source, ANY), 1) if source.of_kind("list") else None
            if pairs:
                self.memory.write(call.positional[0], ANY, pairs)
            else:
                self.memory.merge(call.positional[0], source)
        for name, value in call.named.items():
            self.memory.write(call.positional[0], name, value)
        return FRESH

    def _of_method_get(self, call: Call) -> Value | None:
        if len(call.positional) < 2:
            return None
        owner, key, *default = call.positional
        name = self.program.key_of(key)
        found = self.memory.find(owner, name)
        is_there = self.memory.is_there(owner, name)
        chosen = either([*filter(None, [found]), *([] if found and is_there else default)], self.memory.place)
        return replace(chosen, tuned=True) if self.memory.use(key).tuned else chosen

    def _of_getattr(self, call: Call) -> Value | None:
        return (
            None if call.positional[0].of_kind("library", "instance", "scope") else self._of_method_get(call)
        )

    def _of_hasattr(self, call: Call) -> Value:
        return FOREIGN

    def _of_method_pop(self, call: Call) -> Value | None:
        owner = call.positional[0]
        if not owner.of_kind("list") and len(call.positional) > 1:
            return self._of_method_get(call)
        self.memory.write(owner, ANY, self.memory.read(owner, ANY))
        return self.memory.read(owner, ANY)

    def _of_method_setdefault(self, call: Call) -> Value | None:
        if value := self._of_method_get(call):
            self.memory.write(call.positional[0], self.program.key_of(call.positional[1]), value)
        return value

    def _of_setattr(self, call: Call) -> Value:
        owner, key, value = call.positional
        self.memory.write(owner, self.program.key_of(key), value)
        return FRESH

    def _of_method_append(self, call: Call) -> Value:
        self.memory.add(call.positional[0], either(call.positional[1:], self.memory.place))
        return FRESH

    def _of_method_extend(self, call: Call) -> Value:
        self.memory.add(call.positional[0], self.memory.read(call.positional[-1], ANY))
        return FRESH

    def _sequence(self, source: Value, item: Value) -> Value:
        return self.memory.new("list", replace(mix([source]), foreign=False), {ANY: item}, tag="sequence")

    def _of_next(self, call: Call) -> Value:
        items = call.positional[0]
        if items.of_kind("table"):
            return FOREIGN
        first = self.memory.use(items) if items.of_kind("instance") else self.memory.read(items, ANY)
        return either([first, *call.positional[1:]], self.memory.place)

    def _of_list(self, call: Call) -> Value:
        source = call.positional[0]
        if (items := self.memory.items(source)) is not None and "sorted" not in ast.unparse(
            self.memory.place
        ):
            return replace(self.memory.new_list(items), tuned=source.tuned)
        return self._sequence(source, self._of_next(Call([source])))

    _of_tuple = _of_iter = _of_list

    def _of_sorted(self, call: Call) -> Value:
        return self._sequence(call.positional[0], self._of_next(Call(call.positional[:1])))

    _of_reversed = _of_set = _of_method_keys = _of_sorted

    def _of_zip(self, call: Call) -> Value:
        row = self.memory.new_list(self._of_next(Call([source])) for source in call.positional)
        return self._sequence(mix(call.positional), row)

    def _of_enumerate(self, call: Call) -> Value:
        count = self.program.computed(FOREIGN, *call.but(1))
        return self._sequence(
            call.positional[0], self.memory.new_list([count, self._of_next(Call(call.positional[:1]))])
        )

    def _of_map(self, call: Call) -> Value:
        function, *sources = call.positional
        lists = [self.memory.items(source) for source in sources]
        if (
            len(lists) == 1
            and lists[0] is not None
            and all(thing.about in ("float", "int", "str") for thing in function.things)
        ):
            return self.memory.new_list(map(self.memory.use, lists[0]))
        item = self.program.call(function, Call([self._of_next(Call([source])) for source in sources]))
        return self._sequence(mix(sources), item)

    def _of_method_values(self, call: Call) -> Value:
        return self._sequence(call.positional[0], self.memory.read(call.positional[0], ANY))

    def _of_method_items(self, call: Call) -> Value:
        memory, owner = self.memory, call.positional[0]
        rows = [[Value(constant=key), memory.read(owner, key)] for key in memory.keys(owner)]
        rows += [[FOREIGN, others] for others in [memory.others(owner)] if others]
        return memory.new_list([memory.new_list(row, tag=(at,)) for at, row in enumerate(rows)])

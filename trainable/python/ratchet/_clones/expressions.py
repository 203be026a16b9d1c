"""Works out what is known of each Python expression."""

from __future__ import annotations

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from .memory import ANY, Fork, Memory, State, quoted
from .question import Doubt
from .values import FOREIGN, FRESH, UNKNOWN, Call, Value, either, mix


class Unreachable(Exception):
    """This way through the script goes no further."""


@dataclass
class Scope:
    variables: Value
    outer: Scope | None = None
    shared: dict[str, Scope] = field(default_factory=dict)  # its `global` and `nonlocal` names

    def outermost(self) -> Scope:
        return self.outer.outermost() if self.outer else self


def _without_braces(part: ast.expr) -> ast.expr:
    if isinstance(part, ast.FormattedValue) and not part.format_spec and part.conversion < 0:
        return part.value
    return part


class Expressions(ABC):
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.scope = Scope(FRESH)
        self.counters: set[str] = set()  # the names of the variables that count a loop's rounds

    @abstractmethod
    def call(self, callee: Value, call: Call) -> Value:
        ...

    @abstractmethod
    def call_method(self, owner: Value, name: str, call: Call) -> Value:
        ...

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value:
        ...

    @abstractmethod
    def item(self, owner: Value, key: Hashable) -> Value:
        ...

    @abstractmethod
    def imported(self, name: str) -> Value:
        ...

    @abstractmethod
    def function(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        ...

    @abstractmethod
    def repeat(self, items: Value, target: ast.expr, body: Callable[[], object]) -> None:
        ...

    def way(self, start: State | None, action: Callable[[], object]) -> State | None:
        """The state after the action, or None if it does not come back."""
        if start is None:
            return None
        self.memory.state, place = dict(start), self.memory.place
        try:
            action()
        except Unreachable:
            return None
        finally:
            self.memory.place = place
        return self.memory.state

    def go_on(self, state: State | None) -> None:
        if state is None:
            raise Unreachable
        self.memory.state = state

    def ways(self, actions: Iterable[Callable[[], object]], fork: Fork) -> list[State | None]:
        memory = self.memory
        start, was_steered = memory.state, memory.is_steered
        memory.is_steered = was_steered or fork.condition.is_setting
        ends = [self.way(start, action) for action in actions]
        memory.is_steered = was_steered
        return ends

    def one_of(self, actions: list[Callable[[], Value]], fork: Fork) -> Value:
        results: list[Value] = []

        def run(action: Callable[[], Value]) -> None:
            results.append(action())

        self.go_on(self.memory.join(self.ways([partial(run, action) for action in actions], fork), fork))
        return fork.marks(either(results, self.memory.place, fork.condition), results)

    def maybe(self, action: Callable[[], object], fork: Fork = Fork()) -> None:
        self.go_on(self.memory.join(self.ways([lambda: None, action], fork), fork))

    def _fork(self, node: ast.expr, values: list[Value]) -> Fork:
        place, self.memory.place = self.memory.place, node
        whole = self.memory.use(*(one.being() if one.of_kind("table", "instance") else one for one in values))
        self.memory.place = place
        tests = node.values if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) else [node]
        is_periodic = all(any(isinstance(part, ast.Mod) for part in ast.walk(test)) for test in tests)
        constant = values[0].constant if len(values) == 1 and not whole.tuned else UNKNOWN
        return Fork(replace(whole, constant=constant), whole.foreign and not (whole.trained or is_periodic))

    def fork(self, test: ast.expr) -> Fork:
        return self._fork(
            test, self._operands(test) if isinstance(test, ast.BoolOp) else [self.evaluate(test)]
        )

    def evaluate(self, node: ast.expr | None) -> Value:
        if node is None:
            return Value(constant=None)
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None:
            raise Doubt(f"Ratchet cannot follow {quoted(node)} in its script")
        place, self.memory.place = self.memory.place, node
        value: Value = method(node)
        self.memory.place = place
        return value

    def computed(self, *values: Value) -> Value:
        return self.memory.new("number", self.memory.use(*values))

    def variable(self, name: str) -> Value:
        scope: Scope | None = self.scope.shared.get(name, self.scope)
        while scope:
            if value := self.memory.find(scope.variables, name):
                return value
            scope = scope.outer
        return self.imported(name) if hasattr(builtins, name) else self.memory.new("foreign", FOREIGN)

    def set_variable(self, name: str, value: Value) -> None:
        self.memory.write(self.scope.shared.get(name, self.scope).variables, name, value)

    def key_of(self, value: Value) -> Hashable:
        key = value.constant
        return key if isinstance(key, str) or (isinstance(key, int) and key >= 0) else ANY

    def assign(self, target: ast.expr, value: Value) -> None:
        memory = self.memory
        if isinstance(target, ast.Name):
            self.set_variable(target.id, value)
        elif isinstance(target, ast.Attribute) and target.attr == "__dict__":
            memory.merge(self.evaluate(target.value), value)
        elif isinstance(target, ast.Attribute):
            memory.write(self.evaluate(target.value), target.attr, value)
        elif isinstance(target, ast.Subscript):
            index = self.evaluate(target.slice)
            value = replace(value, tuned=True) if memory.use(index).tuned else value
            memory.write(self.evaluate(target.value), self.key_of(index), value)
        elif isinstance(target, (ast.Tuple, ast.List)) and not any(
            isinstance(e, ast.Starred) for e in target.elts
        ):
            for part, item in [(part, memory.read(value, at)) for at, part in enumerate(target.elts)]:
                self.assign(part, item)
        else:
            raise Doubt(f"Ratchet cannot follow {quoted(target)} in its script")

    def _Constant(self, node: ast.Constant) -> Value:
        return Value(constant=node.value)

    def _Name(self, node: ast.Name) -> Value:
        return self.variable(node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, self.evaluate(node.value))
        return self.evaluate(node.target)

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.evaluate(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, part = self.evaluate(node.value), node.slice
        if isinstance(part, ast.Slice) and (items := self.memory.items(owner)) is not None:
            bounds = [self.evaluate(bound).constant for bound in (part.lower, part.upper, part.step)]
            if all(bound is None or isinstance(bound, int) for bound in bounds):
                return self.memory.new_list(items[slice(*bounds)])
        index = self.evaluate(part)
        found = (
            replace(owner, is_vague=True)
            if isinstance(part, ast.Slice)
            else self.item(owner, self.key_of(index))
        )
        return replace(found, tuned=True, constant=UNKNOWN) if self.memory.use(index).tuned else found

    def _from_parts(self, node: ast.expr) -> Value:
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return self.computed(*map(self.evaluate, parts))

    _UnaryOp = _Slice = _Set = _from_parts

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        return self.memory.whole(self.evaluate(node.value), self.evaluate(node.format_spec))

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = [self.evaluate(_without_braces(part)) for part in node.values]
        if all(isinstance(part.constant, str) and not part.tuned for part in parts):
            return Value(constant="".join(part.constant for part in parts))
        return self.memory.new("number", self.memory.use(*parts, trains=False))

    def _BinOp(self, node: ast.BinOp) -> Value:
        sides = [self.evaluate(node.left), self.evaluate(node.right)]
        if isinstance(node.op, ast.BitOr) and any(side.of_kind("table") for side in sides):
            return self.call(self.imported("dict"), Call(sides))
        if isinstance(node.op, (ast.Add, ast.Mult)) and any(side.of_kind("list") for side in sides):
            lists = (
                sides if isinstance(node.op, ast.Add) else [side for side in sides if side.of_kind("list")]
            )
            item = either([self.memory.read(one, ANY) for one in lists], node)
            length = mix(side.being() for side in sides if isinstance(node.op, ast.Mult))
            return self.memory.new("list", replace(length, foreign=False), {ANY: item})
        return self.computed(*sides)

    def _Compare(self, node: ast.Compare) -> Value:
        left, *others = map(self.evaluate, [node.left, *node.comparators])
        constants, operator = (left.constant, others[0].constant), node.ops[0]
        if len(others) == 1 and isinstance(operator, (ast.Is, ast.IsNot)):
            if UNKNOWN not in constants and None in constants and not left.lost:
                return Value(constant=(constants[0] is constants[1]) == isinstance(operator, ast.Is))
            return self.computed(left.being(), others[0].being())
        if isinstance(operator, (ast.In, ast.NotIn)) and isinstance(left.constant, str):
            return self.computed(*(other if other.of_kind("list") else other.being() for other in others))
        if len(others) == 1 and isinstance(operator, ast.Eq) and all(isinstance(c, str) for c in constants):
            return self.computed(left) if left.tuned else Value(constant=constants[0] == constants[1])
        asks_for_round = any(ast.unparse(side) in self.counters for side in (node.left, *node.comparators))
        return replace(self.computed(left, *others), is_occasional=asks_for_round)

    def _operands(self, node: ast.BoolOp) -> list[Value]:
        values = [self.evaluate(node.values[0])]
        for part in node.values[1:]:
            self.maybe(lambda: values.append(self.evaluate(part)), self._fork(node, values))
        return values

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        values = self._operands(node)
        are_tests = all(isinstance(part, ast.Compare) for part in node.values)
        return self.computed(*values) if are_tests else either(values, node)

    def _IfExp(self, node: ast.IfExp) -> Value:
        fork = self.fork(node.test)
        if fork.condition.constant is not UNKNOWN:
            return self.evaluate(node.body if fork.condition.constant else node.orelse)
        return self.one_of([lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)], fork)

    def _spread(self, nodes: list[ast.expr]) -> tuple[list[Value], list[Value]]:
        """The values whose places are known, and the others."""
        known: list[Value] = []
        rest: list[Value] = []
        for node in nodes:
            value = self.evaluate(node.value if isinstance(node, ast.Starred) else node)
            items = self.memory.items(value) if isinstance(node, ast.Starred) else [value]
            (known if items is not None and not rest else rest).extend(
                [self.memory.read(value, ANY)] if items is None else items
            )
        return known, rest

    def _List(self, node: ast.List | ast.Tuple) -> Value:
        known, rest = self._spread(node.elts)
        made = self.memory.new_list(known)
        for value in rest:
            self.memory.add(made, value)
        return made

    _Tuple = _List

    def _Dict(self, node: ast.Dict) -> Value:
        entries = [
            (key and self.evaluate(key), self.evaluate(value)) for key, value in zip(node.keys, node.values)
        ]
        made = self.memory.new("table", mix(self.memory.use(key) for key, _ in entries if key))
        for key, value in entries:
            if key:
                self.memory.write(made, self.key_of(key), value)
            else:
                self.memory.merge(made, value)
        return made

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        memory, outer = self.memory, self.scope
        made = memory.new("table" if isinstance(node, ast.DictComp) else "list")
        chosen_by: list[Value] = []

        def run(clauses: list[ast.comprehension]) -> None:
            if not clauses:
                if isinstance(node, ast.DictComp):
                    return memory.write(made, self.key_of(self.evaluate(node.key)), self.evaluate(node.value))
                return memory.add(made, self.evaluate(node.elt))
            items = self.evaluate(clauses[0].iter)
            chosen_by.append(items.being())

            def body() -> None:
                chosen_by.extend(self.fork(test).condition for test in clauses[0].ifs)
                if clauses[0].ifs:
                    self.maybe(lambda: run(clauses[1:]))
                else:
                    run(clauses[1:])

            self.repeat(items, clauses[0].target, body)

        self.scope = Scope(memory.new("scope"), outer)
        try:
            run(node.generators)
        finally:
            self.scope = outer
        item = memory.read(made, ANY)
        is_tuned = mix(chosen_by).tuned
        if made.of_kind("list") and all(thing.kind == "number" for thing in item.things):
            return memory.new("number", replace(memory.whole(item), tuned=item.tuned or is_tuned))
        return replace(made, tuned=is_tuned)

    _ListComp = _SetComp = _GeneratorExp = _DictComp = _comprehension

    def _Lambda(self, node: ast.Lambda) -> Value:
        return self.function(node)

    def _Call(self, node: ast.Call) -> Value:
        owner = self.evaluate(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        known, rest = self._spread(node.args)
        named: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                named[keyword.arg] = value
            else:
                for key in self.memory.keys(value):
                    is_there = self.memory.is_there(value, key)
                    named[str(key)] = replace(self.memory.read(value, key), may_be_absent=not is_there)
                rest += filter(None, [self.memory.others(value)])
        call = Call(known, named, either(rest, node) if rest else None)
        if isinstance(node.func, ast.Attribute):
            return self.call_method(owner, node.func.attr, call)
        return self.call(owner, call)

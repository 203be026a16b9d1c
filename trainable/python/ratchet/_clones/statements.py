"""Takes every way through Python's statements, and repeats a loop until it shows nothing new."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from .expressions import Expressions, Unreachable
from .memory import ANY, Fork, Memory, State, quoted
from .question import Doubt
from .trainings import Trainings
from .values import FOREIGN, FRESH, UNKNOWN, Call, Value, mix

_MOST_ROUNDS = 20
_MOST_UNROLLED = 64
_BY_FAILURE = Fork(is_rare=True)


@dataclass
class Exits:
    """The ways that have left a function or a loop early."""

    ends: list[State] = field(default_factory=list)
    skips: list[State] = field(default_factory=list)  # by `continue`
    results: list[Value] = field(default_factory=list)
    fork: Fork = Fork()


class Statements(Expressions):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self.trainings = Trainings(memory)
        self.handlers: dict[object, Callable[[], object]] = {}  # a library may call them at any time
        self.function_exits = Exits()
        self._loop_exits = Exits()
        self._raised: list[State] = []

    def run(self, body: list[ast.stmt]) -> None:
        for node in body:
            method = getattr(self, f"_{type(node).__name__}", None)
            if method is None:
                raise Doubt(f"Ratchet cannot follow {quoted(node)} in its script")
            self.memory.place = node
            method(node)

    def _Pass(self, node: ast.stmt) -> None:
        pass

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Name):
                self.memory.write(self.evaluate(getattr(target, "value", target)), ANY, FRESH)

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _Assert(self, node: ast.Assert) -> None:
        self.evaluate(node.test)

    def _Global(self, node: ast.Global) -> None:
        self.scope.shared.update(dict.fromkeys(node.names, self.scope.outermost()))

    def _Nonlocal(self, node: ast.Nonlocal) -> None:
        for name in node.names:
            scope = self.scope.outer or self.scope
            while scope.outer and not self.memory.find(scope.variables, name):
                scope = scope.outer
            self.scope.shared[name] = scope

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        if isinstance(node.value, ast.GeneratorExp):
            self.check_generator(value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        old, change = self.evaluate(node.target), self.evaluate(node.value)
        if isinstance(node.op, ast.BitOr):
            self.memory.merge(old, change)
        if old.of_kind("list", "table") or change.of_kind("list", "table"):
            self.call_method(old, "update" if isinstance(node.op, ast.BitOr) else "extend", Call([change]))
            return
        new = self.memory.use(old, change)
        # An array changes in its place, and may have other names.
        self.memory.change(old, new)
        self.assign(node.target, replace(new, things=old.things) if old.things else self.computed(new))

    def _Return(self, node: ast.Return) -> None:
        self.function_exits.results.append(self.evaluate(node.value))
        self._leave(self.function_exits.ends)

    def _Break(self, node: ast.Break) -> None:
        self._leave(self._loop_exits.ends)

    def _Continue(self, node: ast.Continue) -> None:
        self._leave(self._loop_exits.skips)

    def _Raise(self, node: ast.Raise) -> None:
        for part in (
            node.exc.args if isinstance(node.exc, ast.Call) else ()
        ):  # as in `raise SystemExit(main())`
            self.evaluate(part)
        self._leave(self._raised)

    def _leave(self, ways: list[State]) -> None:
        ways.append(self.memory.state)
        raise Unreachable

    def _If(self, node: ast.If) -> None:
        fork = self.fork(node.test)
        if fork.condition.constant is not UNKNOWN:
            return self.run(node.body if fork.condition.constant else node.orelse)
        with self._noting_exits(fork):
            ends = self.ways([lambda: self.run(node.body), lambda: self.run(node.orelse)], fork)
        self.go_on(self.memory.join(ends, fork))

    @contextmanager
    def _noting_exits(self, fork: Fork) -> Iterator[None]:
        """If a way leaves a function or a loop, the fork also decides whether the rest of that runs."""
        around = [(exits, len(exits.ends + exits.skips)) for exits in (self.function_exits, self._loop_exits)]
        yield
        for exits, count in around:
            if len(exits.ends + exits.skips) > count:
                exits.fork |= fork

    def _With(self, node: ast.With) -> None:
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        if any("suppress" in ast.unparse(item) for item in node.items):
            self.maybe(lambda: self.run(node.body), _BY_FAILURE)
        else:
            self.run(node.body)

    def _Try(self, node: ast.Try) -> None:
        memory, outer, self._raised = self.memory, self._raised, []
        states: list[State | None] = [memory.state]
        early = [
            (ways, len(ways))
            for ways in (self.function_exits.ends, self._loop_exits.ends, self._loop_exits.skips)
        ]
        with self._noting_exits(_BY_FAILURE if node.handlers else Fork()):
            for statement in node.body:
                states.append(self.way(states[-1], lambda: self.run([statement])))
            raised, self._raised = self._raised, outer
            failed = memory.join([*states, *raised])
            ends = [self.way(states[-1], lambda: self.run(node.orelse))]
            ends += [self.way(failed, lambda: self.run(handler.body)) for handler in node.handlers]
        if node.finalbody:
            for ways, count in early:
                ways[count:] = filter(
                    None, [self.way(way, lambda: self.run(node.finalbody)) for way in ways[count:]]
                )
            outer.extend(filter(None, [self.way(failed, lambda: self.run(node.finalbody))]))
        self.go_on(self.way(memory.join(ends, _BY_FAILURE), lambda: self.run(node.finalbody)))

    def _For(self, node: ast.For) -> None:
        if "range(" in ast.unparse(node.iter):
            self.counters.add(ast.unparse(node.target))
        self.repeat(self.evaluate(node.iter), node.target, lambda: self.run(node.body))
        self.maybe(lambda: self.run(node.orelse))

    def _While(self, node: ast.While) -> None:
        def test() -> Value:
            fork = self.fork(node.test)
            return replace(fork.condition, is_occasional=fork.is_rare)  # a restored trial may skip it

        self._loop(test, lambda: self.run(node.body))
        self.maybe(lambda: self.run(node.orelse))

    def repeat(self, items: Value, target: ast.expr, body: Callable[[], object]) -> None:
        def run_with(item: Value) -> None:
            self.assign(target, item)
            body()

        memory = self.memory
        known = memory.items(items)
        if memory.is_known(items) and items.of_kind("table"):
            known = [Value(constant=key) for key in memory.keys(items)]
        if known is None or len(known) > _MOST_UNROLLED or items.tuned:
            item = self.call(self.imported("next"), Call([items]))
            item = replace(item, foreign=True) if all(thing.is_open for thing in item.things) else item
            return self._loop(lambda: memory.use(items.being()), lambda: run_with(item))
        outer, exits = self._loop_exits, Exits()
        state: State | None = memory.state
        for item in known:
            state = self._round(state, lambda: run_with(item), exits)
        self._loop_exits = outer
        self.go_on(memory.join([state, *exits.ends], exits.fork))

    def _round(self, start: State | None, body: Callable[[], object], exits: Exits) -> State | None:
        self._loop_exits, exits.skips = exits, []
        ends = [self.way(start, body), *exits.skips]
        self.memory.join(ends, exits.fork)  # which finds a save that a `continue` skips
        return self.memory.join(ends, Fork(exits.fork.condition))

    def _loop(self, test: Callable[[], Value], body: Callable[[], object]) -> None:
        with self.trainings.watching():
            self._run_until_settled(test, body)

    def _run_until_settled(self, test: Callable[[], Value], body: Callable[[], object]) -> None:
        memory, outer, exits, place = self.memory, self._loop_exits, Exits(), self.memory.place
        reports, first, tests = self.trainings.reports, memory.state, [FRESH]
        memory.depth += 1
        head: State | None = first
        for _ in range(_MOST_ROUNDS):
            for handler in list(self.handlers.values()) if memory.depth == 1 else ():
                head = self.way(head, handler)
            tested = self.way(head, lambda: tests.append(test()))
            after = self._round(tested, body, exits)
            before, head = head, memory.join([head, after])
            if head == before:
                break
        else:
            raise Doubt(f"Ratchet cannot follow the loop {quoted(place)} in its script")
        self._loop_exits = outer
        is_endless = tests[-1].constant is not UNKNOWN and tests[-1].constant
        last = memory.join([None if is_endless else tested, *exits.ends])
        count = Fork(mix([tests[-1], exits.fork.condition]), is_count=True)
        memory.depth -= 1
        self.go_on(memory.join([first, last, after], count) if count.condition.tuned and last else last)
        memory.leave_loop(self.trainings.reports > reports)

    def _Yield(self, node: ast.Yield) -> Value:
        """A generator is read at once, up to any of its `yield`s."""
        self.memory.add(self.variable("<yielded>"), self.evaluate(node.value))
        self.function_exits.ends.append(dict(self.memory.state))
        return FOREIGN

    def check_generator(self, items: Value) -> None:
        """It really runs later, when a load may have replaced what it uses."""
        if self.memory.whole(items).is_setting:
            raise Doubt(f"Ratchet cannot follow it through the generator {quoted(self.memory.place)}")

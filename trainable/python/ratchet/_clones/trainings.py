"""A script may train in one place when it starts anew, and in another when it resumes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from .memory import Memory, quoted
from .question import Doubt


class Trainings:
    """Each is an outermost loop, or a trainer's call, that saves."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.reports = self.saves = 0
        self._uses: list[tuple[ast.AST, set[ast.AST]]] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        memory, place = self._memory, self._memory.place
        is_outermost, uses, saves = not memory.may_train, len(memory.uses), self.saves
        memory.may_train = True
        try:
            yield
        finally:
            memory.may_train = not is_outermost
            if is_outermost and self.saves > saves:
                self._uses.append((place, set(memory.uses[uses:])))

    def check(self) -> None:
        """Those since the last check must all use the parameter, and in the same places."""
        everywhere = set[ast.AST]().union(*(uses for _, uses in self._uses))
        for place, uses in self._uses:
            if uses != everywhere or (self._memory.uses and not uses):
                raise Doubt(f"{quoted(place)} in its script may go on without it")
        self._uses, self._memory.uses = [], []

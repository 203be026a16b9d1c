"""What the user's own modules hold when `tune` is called.

A trial imports those modules itself. It would miss what the script has done to their objects, and would see
what an earlier trial in its process has done. So each trial first gives those objects their contents again.
"""

from __future__ import annotations

import argparse
import enum
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from ._code import WHOLE, Use, attributes_set_in, functions_in, names_under, uses_in
from ._modules import OwnModule

_DATA = (type(None), int, float, str, bytes, PurePath, tuple, list, dict, set)
_SET_UP = re.compile("seed|reproduc|determin|set_default|floatx")


class ModuleState:
    """`functions` are those that are pickled whole, and `scripts` the code that has called `tune`."""

    def __init__(
        self,
        modules: Mapping[str, OwnModule],
        functions: Iterable[CodeType],
        scripts: Sequence[CodeType],
        can_pickle: Callable[[Any], bool],
    ) -> None:
        self.places: dict[
            int, tuple[str, str]
        ] = {}  # the module and the name of each changeable object, by id
        self.contents: list[tuple[Any, Any]] = []  # as `_trial._refill` takes them
        self.variables: list[tuple[str, Any, set[Use]]] = []  # for the revision
        self._own = set(modules)
        codes = {name: own.code for name, own in modules.items() if own.code and name in sys.modules}
        running = [*functions, *(function for code in codes.values() for function in functions_in(code))]
        everything = [*running, *scripts, *codes.values()]
        is_import_set_up = _is_set_up_before_import(scripts, self._own)
        attributes = _names({"LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"}, running)
        stores = {store for code in everything for store in attributes_set_in(code)}
        set_from_outside = {name for owner, name in stores if owner not in ("self", "cls")}
        for module, code in codes.items():
            assigned = set_from_outside | _names({"STORE_GLOBAL"}, functions_in(code))
            uses: dict[str, set[Use]] = {name: {WHOLE} for name in attributes}
            for function in functions_in(code):
                for name, ways in uses_in(function).items():
                    uses.setdefault(name, set()).update(ways)
            rebound = {}
            for name, value in self._variables_of(module):
                contents = self._contents_of(value)
                is_made_at_import = is_import_set_up and contents is None and not _is_code(value)
                if (name in assigned or is_made_at_import) and name in uses and can_pickle(value):
                    rebound[name] = value
                elif name in assigned or contents is None or not can_pickle(contents):
                    continue
                elif self.places.setdefault(id(value), (module, name)) == (module, name):
                    self.contents.append((value, contents))
                if name in uses:
                    data = SimpleNamespace(**contents[1]) if contents and isinstance(value, type) else value
                    self.variables.append((f"{module}.{name}", data, uses[name]))
            if rebound:
                self.contents.append((sys.modules[module], (None, rebound)))

    @staticmethod
    def _variables_of(module: str) -> Iterator[tuple[str, Any]]:
        for name, value in list(vars(sys.modules[module]).items()):
            is_pythons = any(value is each for each in (sys.argv, sys.modules, sys.path))
            if not (name.startswith("__") or isinstance(value, ModuleType) or is_pythons):
                yield name, value

    def _contents_of(self, value: Any) -> tuple[Any, Any] | None:
        """The items and the attributes of a container, or of the user's own object or class."""
        if isinstance(value, (enum.Enum, enum.EnumMeta, tuple)):
            return None
        if isinstance(value, type):
            data = {name: member for name, member in vars(value).items() if not name.startswith("_")}
            data = {name: member for name, member in data.items() if isinstance(member, _DATA)}
            return (None, data) if data and value.__module__ in self._own else None
        members = getattr(value, "__dict__", None)
        attributes = None if members is None or members is value else dict(members)
        if isinstance(value, dict):
            return list(dict.items(value)), attributes
        if isinstance(value, (list, set)):
            return list(value), attributes
        is_plain = (
            isinstance(value, (argparse.Namespace, SimpleNamespace)) or type(value).__module__ in self._own
        )
        return (None, attributes) if is_plain and attributes is not None else None


def _is_code(value: Any) -> bool:
    return inspect.isroutine(value) or inspect.isclass(value) or hasattr(value, "__wrapped__")


def _is_set_up_before_import(scripts: Iterable[CodeType], modules: set[str]) -> bool:
    """Whether a seed or a default type was set before one of them was imported."""
    names = [name for script in scripts for name in script.co_names]  # in the order of their first uses
    later = itertools.dropwhile(lambda name: not _SET_UP.search(name), names)
    return any(name in modules for name in later)


def _names(operations: set[str], codes: Iterable[CodeType]) -> set[str]:
    return {name for code in codes for name in names_under(operations, code)}

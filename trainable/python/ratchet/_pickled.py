"""The user's function as a worker gets it, with all that Ratchet must know about its code."""

from __future__ import annotations

import ast
import functools
import io
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from . import _trial
from ._code import cells, first_line, with_nested
from ._errors import Error, PicklingError
from ._inventory import Inventory, digest_of
from ._library_state import changed_settings, generator_digests
from ._module_state import ModuleState
from ._modules import OwnModule, callers, is_installed, own_modules, running_scripts

try:
    import cloudpickle
except ImportError as missing:
    raise Error("ratchet.tune needs the package cloudpickle; install it with pip or apt") from missing

LIBRARY = Path(cloudpickle.__file__).parent
# Lightning counts even without the callback, since it starts its further ranks by running the process again.
_SIGNS_OF_SCRIPT = {"checkpoint_dir", "huggingface", "lightning", "pytorch_lightning", "resume_from"}
_READERS_OF_ARGUMENTS = {"argv", "parse_args", "parse_known_args"}
_USERS_OF_TORCH = {"torch", "keras", "lightning", "pytorch_lightning", "transformers"}
_Places = Mapping[int, tuple[str, str]]


class _Pickler(cloudpickle.CloudPickler):
    def __init__(self, file: io.BytesIO, by_value: list[ModuleType], places: _Places) -> None:
        super().__init__(file)
        self._by_value = {module.__name__ for module in by_value}
        self._places = places

    def persistent_id(self, value: Any) -> tuple[str, str] | None:
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        # cloudpickle would refer to a cached function by its name, which no trial has.
        if isinstance(value, functools._lru_cache_wrapper):
            cached: Any = value
            if cached.__module__ in self._by_value or "<locals>" in cached.__qualname__:
                return _trial.cached, (cached.__wrapped__, cached.cache_parameters())
        return super().reducer_override(value)


def _dumps(value: Any, by_value: list[ModuleType], places: _Places = {}) -> bytes:
    known = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in by_value if module.__name__ not in known | {"__main__"}]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        file = io.BytesIO()
        _Pickler(file, by_value, places).dump(value)
        return file.getvalue()
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


class PickledFunction:
    """What the calling modules define is pickled whole, so no trial runs their top-level code. A trial
    imports any other module. The function may also be a `Trainable` class, or any callable object."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.is_class = isinstance(function, type)
        self._callers = callers()
        by_value = {module.__name__ for module in self._callers} | cloudpickle.list_registry_pickle_by_value()
        self._inventory = inventory = Inventory(by_value, _Pickler.dispatch_table)
        name = getattr(function, "__name__", "the function")
        try:
            inventory.add(name, function)
            state = self._module_state()
            self.pickle = _dumps(
                (function, inventory.definitions, state.contents), self._callers, state.places
            )
        except Exception as error:
            raise PicklingError(self._why_unpicklable(name, error)) from None
        self.modules = self._own_modules()
        # Such code gets the script's arguments in a trial too. A notebook's differ in each kernel.
        reads_arguments = any(_READERS_OF_ARGUMENTS.intersection(code.co_names) for code in self._all_code())
        if reads_arguments and hasattr(sys.modules["__main__"], "__file__"):
            inventory.add("sys.argv", sys.argv[1:])
        self.library_settings = changed_settings()
        for setting, value in self.library_settings.items():
            inventory.add(setting, value)
        self.generators = generator_digests()
        if not _USERS_OF_TORCH & self._words():
            self.generators.pop("torch", None)  # a trial would have to import it

    def _own_modules(self) -> dict[str, OwnModule]:
        return own_modules(module for module, _ in self._inventory.references if module)

    def _module_state(self) -> ModuleState:
        """It also adds that state to the inventory."""
        modules = self._own_modules()
        for caller in self._callers:
            modules.pop(caller.__name__, None)
        state = ModuleState(
            modules, self._inventory.functions, [*running_scripts(), *cells()], self._can_pickle
        )
        for name, value, uses in state.variables:
            self._inventory.add(name, value, uses)
        return state

    def _can_pickle(self, value: Any) -> bool:
        try:
            return bool(_dumps(value, self._callers))
        except Exception:
            return False

    def _why_unpicklable(self, name: str, error: Exception) -> str:
        for variable, value in self._inventory.variables:
            try:
                _dumps(value, self._callers)
            except Exception as own_error:
                if value is not self._function:
                    return (
                        f"`{name}` uses `{variable}`, a {type(value).__name__} that cannot be pickled for a "
                        f"worker ({own_error}); make it inside the function, or in a module that it imports"
                    )
        return f"`{name}` cannot be pickled for a worker ({error}); make such an object inside the function"

    def _all_code(self) -> Iterator[CodeType]:
        for code in (*self._inventory.functions, *(module.code for module in self.modules.values())):
            yield from with_nested(code) if code else ()

    def _words(self) -> set[str]:
        """The names that its code uses, and those of the modules that it refers to."""
        names = [name for code in self._all_code() for name in code.co_names]
        imported = [part for module, name in self._inventory.references for part in (module, name)]
        return {word for name in (*names, *imported) for word in name.split(".")}

    @property
    def _names_variables(self) -> bool:
        """Whether it may read Ratchet's environment variables itself, as code that has not been read may."""
        texts = (text for code in self._all_code() for text in code.co_consts if isinstance(text, str))
        return not (self._inventory.functions or self.modules) or any(
            text.startswith("RATCHET_") for text in texts
        )

    @property
    def is_script(self) -> bool:
        """Whether it may keep a checkpoint or give several results, and so needs a process of its own."""
        names = [name for code in self._all_code() for name in code.co_names]
        words = self._words()
        if _SIGNS_OF_SCRIPT & words or self._names_variables:
            return True
        return "report" in words and not (names.count("report") == 1 and self._ends_with_report())

    def _ends_with_report(self) -> bool:
        definition = self._inventory.functions.get(getattr(self._function, "__code__", None))  # type: ignore
        if definition is None:
            return False
        last = definition.body[-1]
        call = last.value if isinstance(last, (ast.Expr, ast.Return)) else None
        is_report = isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "report"
        return is_report and ast.unparse(definition).count("report") == 1

    def revision(self) -> dict[str, str]:
        """A digest for each part of the code, by name. A file that only calls `tune` has `-`."""
        parts = {}
        for module in self._callers:
            if file := getattr(module, "__file__", None):
                path = Path(file).resolve()
                parts[
                    str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name
                ] = "-"
        for own in self.modules.values():
            parts[str(own.relative_file)] = digest_of(own.file.read_bytes()).hex()
        for name, digests in self._inventory.digests.items():
            parts[f"`{name}`"] = digest_of(*sorted(digests)).hex()
        return parts

    def source(self) -> str:
        """For the engine, which reads a script's text to learn what it imports, opens and saves."""
        definitions = filter(None, self._inventory.functions.values())
        texts = {str(value) for _, value in self._inventory.variables if isinstance(value, (str, Path))}
        files = [os.path.relpath(text) for text in sorted(texts) if os.path.isfile(text)]
        used = {module.partition(".")[0] for module, _ in self._inventory.references}
        imported = [*self.modules, *sorted(filter(is_installed, used))]
        lines = [*(f"import {name}" for name in imported), *(f"open({file!r})" for file in files)]
        return "\n".join([*lines, *map(ast.unparse, definitions), ""])

    def lines(self) -> dict[str, dict[int, str]]:
        """The text of each pickled function by file and line, for tracebacks."""
        found: dict[str, dict[int, str]] = {}
        for code, definition in self._inventory.functions.items():
            first = first_line(definition) if definition else code.co_firstlineno
            for number in range(first, ((definition and definition.end_lineno) or first) + 1):
                found.setdefault(code.co_filename, {})[number] = linecache.getline(code.co_filename, number)
        return found

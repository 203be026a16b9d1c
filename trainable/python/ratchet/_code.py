"""Reads Python's code objects: their source, the variables that they use, and what they import."""

from __future__ import annotations

import ast
import dis
import importlib.util
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any, Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]
# How code uses a variable: (".", "lr") for `args.lr`, ("[", "lr") for `args["lr"]`, or as a whole.
Use = tuple[str, Any]
WHOLE: Use = ("", None)


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def compiled(source: str | bytes, file: str) -> CodeType | None:
    """None if it is not valid Python, which whoever imports it will hear."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            code: CodeType = compile(source, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError):
            return None
    return code


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def uses_in(code: CodeType) -> dict[str, set[Use]]:
    """For each global or enclosed variable, by name."""
    uses: dict[str, set[Use]] = {}
    for part in with_nested(code):
        steps = _instructions(part)
        for step, second, third in zip(steps, [*steps[1:], steps[-1]], [*steps[2:], steps[-1], steps[-1]]):
            if not step.opname.startswith("LOAD_") or not step.opname.endswith(("GLOBAL", "NAME", "DEREF")):
                continue
            use = WHOLE
            if second.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                use = (".", second.argval)
            elif second.opname == "LOAD_CONST" and (third.opname == "BINARY_SUBSCR" or third.argrepr == "[]"):
                use = ("[", second.argval) if isinstance(second.argval, str) else WHOLE
            uses.setdefault(step.argval, set()).add(use)
    return uses


def names_under(operations: set[str], code: CodeType) -> set[str]:
    """What those operations name anywhere in the code, such as the variables that `STORE_GLOBAL` sets."""
    return {
        step.argval for part in with_nested(code) for step in _instructions(part) if step.opname in operations
    }


def attributes_set_in(code: CodeType) -> Iterator[tuple[Any, str]]:
    """Gives `("settings", "lr")` for `settings.lr = 1`, and None for an owner that has no plain name."""
    for part in with_nested(code):
        steps = _instructions(part)
        for before, step in zip(steps, steps[1:]):
            if step.opname == "STORE_ATTR":
                yield before.argval if before.opname.startswith("LOAD_") else None, step.argval


def functions_in(module: CodeType) -> Iterator[CodeType]:
    """All of a module's code but its top level."""
    return (constant for constant in module.co_consts if isinstance(constant, CodeType))


def cells() -> Iterator[CodeType]:
    """The code of a notebook's cells so far."""
    for file, cached in list(linecache.cache.items()):
        entry: Any = cached
        if entry[1:2] == (None,) and (code := compiled("".join(entry[2]), file)):
            yield code


def imports_in(code: CodeType, package: str | None) -> Iterator[str]:
    """The full names of what it imports anywhere. For `from a import b`, both `a` and `a.b`."""
    for part in with_nested(code):
        steps = _instructions(part) if dis.opmap["IMPORT_NAME"] in part.co_code[::2] else []
        for level, members, step in zip(steps, steps[1:], steps[2:]):
            if step.opname != "IMPORT_NAME":
                continue
            try:
                name = importlib.util.resolve_name("." * level.argval + step.argval, package)
            except ImportError:
                continue
            yield name
            yield from (f"{name}.{member}" for member in members.argval or ())


def first_line(definition: Definition) -> int:
    return min(node.lineno for node in [definition, *definition.decorator_list])


class Sources:
    """Finds the `def` of a function, in a file or in a notebook's cell."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[set[CodeType], list[Definition]]] = {}

    def definition_of(self, code: CodeType) -> Definition | None:
        """None for a lambda, for code without source, and if the file has been edited since it was run."""
        file = code.co_filename
        if file not in self._files:
            linecache.checkcache(file)
            text = "".join(linecache.getlines(file))
            whole = compiled(text, file)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                nodes = ast.walk(ast.parse(text if whole else ""))
            definitions = [
                node for node in nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
            ]
            self._files[file] = (set(with_nested(whole)) if whole else set(), definitions)
        codes, definitions = self._files[file]
        # A cell is compiled in pieces, which gives other code, but its text never changes.
        cached: Any = linecache.cache.get(file, ())
        if code not in codes and cached[1:2] != (None,):  # a cell has no time of modification
            return None
        place = (code.co_name, code.co_firstlineno)
        return next((each for each in definitions if (each.name, first_line(each)) == place), None)

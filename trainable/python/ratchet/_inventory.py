"""Walks all that a function uses, and gives it a digest that is the same in every process.

A pickle will not do for that: it holds line numbers, the names of cells, addresses, and sets in the order of
their hashes.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from ._code import WHOLE, Definition, Sources, Use, imports_in, uses_in
from ._modules import is_own

_ATOMS = (type(None), bool, int, float, complex, type(...), type(NotImplemented), range, slice)


def digest_of(*parts: bytes | memoryview) -> bytes:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(b"%d " % len(part))
        hasher.update(part)
    return hasher.digest()[:8]


class Inventory:
    """`by_value` names the modules whose definitions are pickled whole, and `reducers` are the pickler's."""

    def __init__(self, by_value: Iterable[str], reducers: Mapping[type, Any]) -> None:
        self.digests: dict[str, set[bytes]] = defaultdict(set)  # of each variable, by its name
        self.variables: list[tuple[str, Any]] = []  # the innermost come first
        self.functions: dict[CodeType, Definition | None] = {}  # the user's that are pickled whole
        self.definitions: list[Any] = []  # functions and classes that are pickled whole
        self.references: set[tuple[str, str]] = set()  # the module and name of all that is imported
        self._by_value = set(by_value)
        self._reducers = reducers
        self._sources = Sources()
        self._place = os.getcwd().rstrip("/") or "\0"
        self._known: dict[int, tuple[Any, bytes]] = {}  # it holds each object, so that no id is used again

    def add(self, name: str, value: Any, uses: Iterable[Use] = (WHOLE,)) -> bytes:
        digest = self._digest(_used_part(value, set(uses)))
        self.digests[name].add(digest)
        self.variables.append((name, value))
        return digest

    def _digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _ATOMS:
            return hex(value).encode() if kind is int else repr(value).encode()
        if kind is str or isinstance(value, PurePath):  # the project's place is no part of a revision
            text = f"{value}/".replace(self._place + "/", "./")
            return digest_of(b"str", text.encode(errors="backslashreplace"))
        if kind in (bytes, bytearray, pickle.PickleBuffer):
            return digest_of(b"bytes", pickle.PickleBuffer(value).raw())
        if id(value) not in self._known:
            self._known[id(value)] = (value, b"cycle")
            digest = digest_of(kind.__name__.encode(), *map(self._digest, self._contents(value)))
            self._known[id(value)] = (value, digest)
        return self._known[id(value)][1]

    def _contents(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (tuple, list):
            return list(value)
        if kind is dict:
            # By key, since a dict that is made from a set has another order in each process.
            return sorted(self._digest(item) for item in list(value.items()))
        if isinstance(value, (set, frozenset)):
            return sorted(map(self._digest, value))
        if isinstance(value, ModuleType):
            self.references.add((value.__name__, ""))
            return [value.__name__]
        if isinstance(value, TypeVar):  # its pickle has a random id
            return [value.__name__]
        if kind is CodeType:
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount]
        if isinstance(value, (FunctionType, type, functools._lru_cache_wrapper)):
            return self._definition(value)
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            return _tensor(value)  # its pickle names the address of its memory
        try:
            reducer = self._reducers.get(kind)
            reduced = reducer(value) if reducer else value.__reduce_ex__(5)
        except Exception:  # the pickler will say whether that matters
            return [kind]
        if isinstance(reduced, str):
            self.references.add((getattr(value, "__module__", None) or "", reduced))
            return [reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _definition(self, value: Any) -> Iterable[Any]:
        module = value.__module__ or ""
        found = sys.modules.get(module)
        for name in value.__qualname__.split("."):
            found = getattr(found, name, None)
        if (found is value or module == "builtins") and module not in self._by_value:
            self.references.add((module, value.__qualname__))
            return [module, value.__qualname__]
        self.definitions.append(value)
        if isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if _is_written(name, member)}
            return [value.__name__, value.__bases__, members]
        return self._function(value) if isinstance(value, FunctionType) else [value.__wrapped__]

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code = function.__code__
        variables: dict[str, Any] = {}
        if is_own(Path(code.co_filename).absolute()):
            definition = self.functions[code] = self._sources.definition_of(code)
            # The source comes first: a script and a cell compile it differently, and it has no line numbers.
            yield code if definition is None else ast.unparse(definition)
            self.references.update(
                (name, "") for name in imports_in(code, function.__globals__.get("__package__"))
            )
            variables.update(function.__globals__)
        else:
            yield code.co_name  # such as the wrapper of a library's decorator
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # it has no value yet
                variables[name] = cell.cell_contents
        for name, uses in sorted(uses_in(code).items()):
            if name in variables:
                yield name, self.add(name, variables[name], uses)
        yield function.__defaults__, function.__kwdefaults__, vars(function)


def _is_written(name: str, member: Any) -> bool:
    """False for what Python and libraries note in a class, which may hold line numbers and addresses."""
    if name in ("__annotate_func__", "_abc_impl"):
        return False
    is_method = isinstance(member, (FunctionType, classmethod, staticmethod, property))
    return is_method or not name.startswith("__") or name.endswith("_fields__")


def _used_part(value: Any, uses: set[Use]) -> Any:
    """So `args.num_samples` may change, if the function reads only `args.epochs`."""
    ways = {way for way, _ in uses}
    if ways == {"["} and type(value) is dict:
        members = value
    elif ways == {"."} and not isinstance(value, (type, ModuleType)):
        members = getattr(value, "__dict__", {})
    else:
        return value
    names = {name for _, name in uses}
    return {name: members[name] for name in names} if names <= members.keys() else value


def _tensor(tensor: Any) -> list[Any]:
    torch = sys.modules["torch"]
    if tensor.is_meta or torch.nn.parameter.is_lazy(tensor):
        return []
    values = tensor.detach().cpu()
    if values.layout != torch.strided:
        values = values.to_sparse_coo().coalesce()
        return [tuple(values.shape), values.indices(), values.values()]
    values = values.dequantize() if values.is_quantized else values
    raw = values.resolve_conj().contiguous().flatten().view(torch.uint8).numpy()
    return [str(tensor.dtype), tuple(tensor.shape), digest_of(raw.data)]

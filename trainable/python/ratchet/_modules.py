"""Finds the user's own modules: those that are neither installed packages nor Python's."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

from ._code import compiled, imports_in


@dataclass(frozen=True)
class OwnModule:
    root: Path  # the folder from which it is imported
    file: Path
    code: CodeType | None

    @property
    def relative_file(self) -> Path:
        return self.file.relative_to(self.root)


@functools.lru_cache(maxsize=None)
def _has_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def is_own(path: Path) -> bool:
    """For a file or a folder. A folder that holds installed packages may have any name."""
    return not (
        {"site-packages", "dist-packages"} & set(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or path.is_relative_to(Path(__file__).parent)
        or (not Path.cwd().is_relative_to(path) and _has_distributions(path))
    )


def is_installed(name: str) -> bool:
    """Whether this loaded module is of an installed package."""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return bool({"site-packages", "dist-packages"} & set(Path(file).parts))


def callers() -> list[ModuleType]:
    """The user's own modules whose code is running now. They hold the call of `tune`, with its settings."""
    found = {"__main__": sys.modules["__main__"]}
    frame = inspect.currentframe()
    while frame := frame.f_back if frame else None:
        name = frame.f_globals.get("__name__")
        if name in sys.modules and name not in found and own_module(name) is not None:
            found[name] = sys.modules[name]
    return list(found.values())


def running_scripts() -> list[CodeType]:
    """The code of `callers` that is running now."""
    names = {module.__name__ for module in callers()}
    return [
        frame.f_code for frame, _ in traceback.walk_stack(None) if frame.f_globals.get("__name__") in names
    ]


def _spec_of(name: str) -> ModuleSpec | None:
    """Imports nothing."""
    parent = name.rpartition(".")[0]
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not parent:
        return importlib.util.find_spec(name)
    package = _spec_of(parent)
    for folder in (package and package.submodule_search_locations) or ():
        # By its last name alone, since a folder without `__init__.py` would need its parent imported.
        if found := importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], [folder]):
            return found
    return None


def own_module(name: str) -> OwnModule | None:
    spec = None if name == "__main__" else _spec_of(name)
    if spec is None or not spec.has_location or not spec.origin:
        return None
    file = Path(spec.origin).absolute()
    depth = name.count(".") + (spec.submodule_search_locations is not None)
    if (
        not is_own(file)
        or depth >= len(file.parents)
        or not is_own(file.parents[depth])
        or not file.is_file()
    ):
        return None
    code = compiled(file.read_bytes(), str(file)) if file.suffix == ".py" else None
    return OwnModule(file.parents[depth], file, code)


def own_modules(names: Iterable[str]) -> dict[str, OwnModule]:
    """Those among `names`, with their packages, and all that they import in turn."""
    found: dict[str, OwnModule] = {}
    waiting, seen = list(names), {""}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        if module := own_module(name):
            found[name] = module
            if module.code is not None:
                waiting += imports_in(module.code, name if module.file.stem == "__init__" else parent)
    return dict(sorted(found.items()))

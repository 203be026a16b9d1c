"""A trial of `ratchet.tune`: loads the pickled function, and runs it as a script or serves it."""

from __future__ import annotations

import functools
import importlib
import json
import linecache
import mmap
import os
import pickle
import sys
from collections import OrderedDict
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _library_state, _script
from ._errors import print_traceback
from ._metrics import as_numbers
from ._runner import Runner
from ._serve import serve

MARK = "RATCHET_IN_TUNE"


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    """Unpickles a function that has `functools.lru_cache`."""
    return functools.lru_cache(**parameters)(function)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: tuple[str, str]) -> Any:
        """An object that one of the user's modules holds."""
        return getattr(importlib.import_module(place[0]), place[1])


def _forget(modules: list[str]) -> None:
    for module in modules:
        package, _, name = module.rpartition(".")
        if sys.modules.pop(module, None) and package in sys.modules:
            vars(sys.modules[package]).pop(name, None)


def _refill(owner: Any, contents: Any) -> None:
    """It changes the object in place, since other objects may refer to it. See `ModuleState`."""
    items, attributes = contents
    if isinstance(owner, list):
        owner[:] = items
    elif isinstance(owner, (dict, set)):
        base: Any = next(kind for kind in (OrderedDict, dict, set) if isinstance(owner, kind))
        base.clear(owner)  # a config's own methods may refuse, once it is frozen
        base.update(owner, items)
    if isinstance(owner, (type, ModuleType)):
        for name, value in attributes.items():
            setattr(owner, name, value)
    elif attributes is not None:
        vars(owner).clear()
        vars(owner).update(attributes)


class _Sent:
    """What `FunctionFolder` has written."""

    def __init__(self, folder: Path) -> None:
        about = json.loads((folder / "about.json").read_bytes())
        if about["python"] != sys.implementation.cache_tag:
            sys.exit(
                f"the function was pickled by {about['python']}, but this worker's {sys.executable} is "
                f"{sys.implementation.cache_tag}; put the same version first on its PATH, as `python3`"
            )
        # A copy on a remote worker must not import what that machine happens to have at the same paths.
        is_copy = os.path.realpath(folder) != about["folder"]
        before, after = about["path_before"], about["path_after"]
        if is_copy:
            before, after = [
                *(folder.parent / root for root in about["path_in_copy"]),
                folder / "modules",
            ], []
        inherited = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
        path = [folder / "libraries", *before, *inherited, *after, folder / "modules"]
        sys.path[:] = dict.fromkeys(map(str, path))
        sys.argv[:] = [str(folder / "trial.py"), *about["argv"]]
        for file, lines in about["lines"].items():
            if is_copy or not os.path.exists(file):
                text = [lines.get(str(number), "\n") for number in range(1, max(map(int, lines)) + 1)]
                linecache.cache[file] = (0, None, text, file)
        self.objectives: list[str] = about["objectives"]
        self.is_class: bool = about["is_class"]
        self._library_settings: dict[str, Any] = about["library_settings"]
        self._generators: dict[str, str] = about["generators"]
        self._unimported: list[str] = about["unimported"]
        with open(folder / "function.pickle", "rb") as pickled:
            self._pickle = mmap.mmap(pickled.fileno(), 0, access=mmap.ACCESS_READ)

    def load(self, main: str = "__main__") -> Any:
        """A new copy each time, so no trial sees what another has done to the objects that it uses."""
        _forget(self._unimported)
        self._pickle.seek(0)
        function, definitions, module_state = _Unpickler(self._pickle).load()
        for owner, contents in module_state:
            _refill(owner, contents)
        for definition in definitions:  # so that `torch.save(model)` finds its class
            if definition.__module__ == "__main__" and definition.__qualname__.isidentifier():
                setattr(sys.modules[main], definition.__qualname__, definition)
        # Children of `multiprocessing` must not all draw the same numbers.
        generators = self._generators if main == "__main__" else {}
        _library_state.restore(self._library_settings, generators, _script.trial_id())
        return function

    def make(self) -> Any:
        return self.load()()


def _metrics_of(returned: Any, objectives: list[str]) -> dict[str, float]:
    if returned is None or isinstance(returned, Mapping):
        return as_numbers(returned or {})
    values = returned if isinstance(returned, (tuple, list)) else [returned]
    if len(values) != len(objectives):
        raise TypeError(f"the function must return a dict, or a number for each of: {', '.join(objectives)}")
    return as_numbers(dict(zip(objectives, values)))


def _run_as_script(sent: _Sent) -> None:
    """What the function returns is a further result, but for the values that it has reported already."""
    reported: set[tuple[str, str]] = set()
    _script.listener = lambda metrics: reported.update((name, repr(value)) for name, value in metrics.items())
    is_first_rank = os.environ.get("RANK", os.environ.get("LOCAL_RANK", "0")) == "0"
    returned = sent.load()(json.loads(os.environ["RATCHET_CONFIG"]))
    if not is_first_rank:
        return
    metrics = _metrics_of(returned, sent.objectives)
    news = {name: value for name, value in metrics.items() if (name, repr(value)) not in reported}
    if news:
        _script.remarks.add("may_sum_up")  # only the engine knows what earlier attempts have reported
        _script.report(metrics if news.keys() & set(sent.objectives) else news)


def _run_as_one_step(sent: _Sent, config: dict[str, Any]) -> dict[str, float]:
    reported: dict[str, float] = {}

    def take(metrics: dict[str, float]) -> None:
        if reported:
            raise RuntimeError(_script.NEEDS_OWN_PROCESS)
        reported.update((name, value) for name, value in metrics.items() if name != "training_iteration")

    _script.listener = take
    reported.update(_metrics_of(sent.load()(config), sent.objectives))
    if not reported:
        raise TypeError("the function gave no result; return a number or a dict, or call ratchet.report")
    return reported


def main(module: str, file: str) -> None:
    """`module` and `file` are the `__name__` and `__file__` of the folder's trial.py."""
    os.environ[MARK] = "1"
    sent = _Sent(Path(file).absolute().parent)
    if module != "__main__":  # a child of `multiprocessing`, which needs the classes of its parent
        sent.load(module)
    elif _script.is_script():
        sys.excepthook = _print_uncaught
        _run_as_script(sent)
    elif "RATCHET_RUNNER_FD" not in os.environ:  # a library has started the trial again, as another rank
        sys.exit(_script.NEEDS_OWN_PROCESS)
    elif sent.is_class:
        Runner(int(os.environ.pop("RATCHET_RUNNER_FD")), sent.make).serve(saves=True)
    else:
        serve(functools.partial(_run_as_one_step, sent))


def _print_uncaught(kind: object, error: BaseException, frames: object) -> None:
    print_traceback(error)

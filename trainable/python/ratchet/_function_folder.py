"""The folder from which trials load the function. It exists only during the run.

It is in the working folder, since that is all that containers and remote workers get. The head knows it by
its name, and reads the file `revision` there.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from ._errors import FUNCTION_FOLDER, InputError
from ._modules import OwnModule, is_own
from ._pickled import LIBRARY, PickledFunction

_MAIN = "import ratchet._trial\n\nratchet._trial.main(__name__, __file__)\n"


def _remove_leftovers() -> None:
    """A process that was killed has left its folder, and no longer holds the lock on it."""
    for main in Path.cwd().glob(f"{FUNCTION_FOLDER}*/trial.py"):
        with contextlib.suppress(OSError), (main.parent / f"lock-{os.uname().nodename}").open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(main.parent)


def _files_of(module: OwnModule) -> list[Path]:
    """A package goes with all of its modules, since it may import some by names that it works out."""
    if module.file.stem != "__init__":
        return [module.file]
    return [
        file for pattern in ("*.py", "*.so") for file in module.file.parent.rglob(pattern) if file.is_file()
    ]


class FunctionFolder:
    """`arguments` are Python's for a trial, and `files` what a remote worker needs."""

    def __init__(self, function: PickledFunction, objectives: list[str]) -> None:
        _remove_leftovers()
        self._project = Path.cwd()
        try:
            self._path = Path(tempfile.mkdtemp(prefix=FUNCTION_FOLDER, dir=self._project))
        except OSError as error:
            raise InputError(
                f"trials load the function from the working folder, but {self._project} cannot be written "
                f"({error.strerror}); call os.chdir first"
            ) from None
        self._function = function
        self._objectives = objectives
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(shutil.rmtree, self._path, ignore_errors=True)
        self.arguments = [f"{self._path.name}/trial.py", f"{self._path.name}/source.py"]
        self.files = [self._path.name]

    def __enter__(self) -> FunctionFolder:
        try:
            # The lock has this host's name, since another host may not see it.
            lock = self._cleanup.enter_context((self._path / f"lock-{os.uname().nodename}").open("w"))
            with contextlib.suppress(OSError):  # where there are no locks, nothing is taken for a leftover
                fcntl.flock(lock, fcntl.LOCK_EX)
            self._write()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _write(self) -> None:
        function = self._function
        shutil.copytree(LIBRARY, self._path / "libraries" / LIBRARY.name)
        path = [Path(entry).absolute() for entry in sys.path]
        first = [*itertools.takewhile(is_own, path)]
        about = {
            "folder": os.path.realpath(self._path),
            "python": sys.implementation.cache_tag,
            "path_before": [*map(str, first)],
            "path_after": [str(entry) for entry in path[len(first) :] if is_own(entry)],
            "path_in_copy": self._add_modules(),
            "argv": sys.argv[1:],
            "objectives": self._objectives,
            "is_class": function.is_class,
            "library_settings": function.library_settings,
            "generators": function.generators,
            "unimported": [
                name for name, own in function.modules.items() if own.code and name not in sys.modules
            ],
            "lines": function.lines(),
        }
        revision = "".join(f"{digest} {name}\n" for name, digest in function.revision().items())
        (self._path / "function.pickle").write_bytes(function.pickle)
        texts = {"about.json": json.dumps(about), "revision": revision, "source.py": function.source()}
        for name, text in {**texts, "trial.py": _MAIN}.items():
            (self._path / name).write_text(text, encoding="utf-8", errors="surrogateescape")

    def _add_modules(self) -> list[str]:
        """A module in the project keeps its place beside the user's `files`, and any other is copied here.

        Returns the folders of the project from which modules are imported.
        """
        roots: dict[str, None] = {}
        for module in self._function.modules.values():
            for file in _files_of(module):
                if all(path.is_relative_to(self._project) for path in (module.root, file.resolve())) and (
                    ".." not in file.parts
                ):
                    roots[str(module.root.relative_to(self._project))] = None
                    self.files.append(str(file.relative_to(self._project)))
                else:
                    copy = self._path / "modules" / file.relative_to(module.root)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
        self.files = list(dict.fromkeys(self.files))
        return list(roots)

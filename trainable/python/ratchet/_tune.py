"""`ratchet.tune`: turns a function and its settings into a run of the executable."""

from __future__ import annotations

import functools
import inspect
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import _head, _trial
from ._engine import ask
from ._errors import Error, ExperimentFailed, InputError
from ._progress import progress_for, tracebacks_of
from ._results import Results
from ._space import plain
from ._trainable import Trainable

# A remote worker uses the same interpreter if it has one at that path.
_PYTHON_OF_WORKER = 'python=$0; [ -x "$python" ] || python=python3; exec "$python" "$@"'


def tune(
    trainable: type[Trainable] | Callable[[dict[str, Any]], Any],
    space: Mapping[str, Any] | None = None,
    *,
    dir: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    retry_failed: bool = False,
    mirror: str | os.PathLike[str] | None = None,
    listen: str | None = None,
    advertise: str | None = None,
    scratch: str | os.PathLike[str] | None = None,
    dashboard: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Results:
    """Runs an experiment, or resumes it, and returns its results.

    `trainable` is a subclass of `Trainable`, or a function of a config. A function returns a number or a
    dict of metrics, or calls `ratchet.report` after each iteration. `settings` are the keys of an experiment
    file, such as `metric`, `mode`, `num_samples` and `scheduler`. The other arguments are the flags of
    `ratchet run`, and `dir` is `ratchet-results/NAME` by default. `quiet` turns the progress display off.

    Before anything starts, it raises `InputError` for a mistake in the settings, `PicklingError` if the
    function cannot be sent to a worker, and `RevisionError` if `dir` has results of other code. It raises
    `ExperimentFailed` if no trial gives an answer. After Ctrl-C it saves the trials and raises
    `KeyboardInterrupt`.
    """
    from ._function_folder import FunctionFolder  # only a call needs cloudpickle
    from ._pickled import PickledFunction

    _check(trainable, settings)
    settings = {key: plain(value, key) for key, value in {"space": space, **settings}.items()}
    settings = {key: value for key, value in settings.items() if value is not None}
    name = settings.setdefault("name", _name_of(trainable))
    folder = Path(f"ratchet-results/{name}" if dir is None else dir).expanduser().absolute()
    options = dict(dir=folder, workers=workers, cluster=cluster, mirror=mirror)
    options.update(listen=listen, advertise=advertise, scratch=scratch)
    retry_failed = retry_failed or (not fresh and _has_only_failed(folder))
    switches = {"fresh": fresh, "retry-failed": retry_failed, "dashboard": dashboard}
    flags = [f"--{flag}={plain(value, flag)}" for flag, value in options.items() if value is not None]
    flags += [f"--{flag}" for flag, is_on in switches.items() if is_on]

    function = PickledFunction(trainable)
    progress = progress_for(folder, quiet)
    results = None
    try:
        with FunctionFolder(function, _objectives_in(settings)) as sent:
            words = [sys.executable, *sent.arguments]
            if cluster or listen or workers == 0 or "image" in settings:
                words = ["sh", "-c", _PYTHON_OF_WORKER, *words]
            if not function.is_class and (function.is_script or _asks_for_script(settings)):
                settings["command"] = shlex.join(words)
            else:
                settings["trainable"] = words
            files = settings.get("files", [])
            settings["files"] = [*(files if isinstance(files, list) else [files]), *sent.files]
            _head.run(settings, flags, progress)
        results = Results(folder)
    except Error as error:
        raise error.with_traceback(None)  # the frames below this one say nothing about the cause
    finally:
        progress.on_end(results)
    if results.state == "failed":
        raise _failure_of(results)
    return results


def _has_only_failed(folder: Path) -> bool:
    """Then there is nothing to keep, and whoever calls again has mended the cause or wants to see it."""
    try:
        status = ask("status", str(folder)) if folder.exists() else {}
    except Error:
        return False  # the run will say what is wrong with the folder
    return status.get("state") == "failed" and not any(trial["iteration"] for trial in status["trials"])


def _failure_of(results: Results) -> ExperimentFailed:
    cause = results.status["error"] or "the experiment failed"
    tracebacks = tracebacks_of(results)
    lines = [cause.partition("\n")[0], *tracebacks] if tracebacks else [cause]
    if any(trial.iteration for trial in results.trials):
        lines.append(
            "Once that is mended, pass fresh=True, or retry_failed=True to go on from the checkpoints."
        )
    failure = ExperimentFailed("\n".join(lines))
    failure.results = results
    return failure


def _check(trainable: Any, settings: dict[str, Any]) -> None:
    if _trial.MARK in os.environ:
        raise Error(
            "a trial has called ratchet.tune; if it imports the module that calls `tune`, put that call "
            'under `if __name__ == "__main__":`'
        )
    if not (issubclass(trainable, Trainable) if isinstance(trainable, type) else callable(trainable)):
        raise InputError(f"tune takes a function or a subclass of ratchet.Trainable, not {trainable!r:.200}")
    if inspect.isfunction(trainable):
        try:
            inspect.signature(trainable, follow_wrapped=False).bind({})
        except TypeError as error:
            raise InputError(
                f"{trainable.__name__} must take one argument, the config ({error}); "
                "give it the others with functools.partial"
            ) from None
    for key in {"command", "run"} & settings.keys():
        raise InputError(f"`{key}` would take the place of the function; leave it out, or use `ratchet run`")


def _name_of(trainable: Any) -> str:
    while isinstance(trainable, functools.partial):
        trainable = trainable.func
    return str(getattr(trainable, "__name__", type(trainable).__name__)).strip("<>")


def _objectives_in(settings: dict[str, Any]) -> list[str]:
    objectives = settings.get("objectives")
    return list(objectives) if isinstance(objectives, dict) else [str(settings.get("metric", "value"))]


def _asks_for_script(settings: dict[str, Any]) -> bool:
    """Whether they have a key that only a `command` takes."""
    checkpoint = settings.get("checkpoint")
    of_checkpoint = checkpoint.keys() if isinstance(checkpoint, dict) else set()
    return bool({"metrics", "nodes", "processes"} & settings.keys() or {"dir", "saved"} & of_checkpoint)

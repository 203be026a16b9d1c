"""Trainables in Python: subclass `Trainable`, and end the script with `ratchet.serve(YourClass)`. Or keep
your own loop, name the script in an experiment's `command`, and call `ratchet.report` after each iteration.

This one file needs only the standard library. It speaks the protocol of docs/runner-protocol.md.
"""

from __future__ import annotations

import argparse
import atexit
import contextlib
import ctypes
import gc
import json
import math
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, SupportsFloat

__all__ = ["Infeasible", "Trainable", "report", "serve", "unfinished"]

_LONGEST_UNSAVED_S = 300.0
_MAX_LINE_BYTES = 4 << 20
_MAX_METRICS = 10_000
_RESERVED_METRICS = ("training_iteration", "time_this_iter_s", "time_total_s", "timestamp")
_NOTICES = (signal.SIGINT, signal.SIGTERM)
_PR_SET_CHILD_SUBREAPER = 36
_UNFINISHED: Mapping[str, SupportsFloat] = {}


class Infeasible(Exception):
    """Says that the config is hopeless: the trial fails without a retry, and the searcher stays away."""


def unfinished() -> Mapping[str, SupportsFloat]:
    """What `step` returns when it gives way to `should_yield` before the iteration is over."""
    return _UNFINISHED


class Trainable:
    """One attempt at one trial. Override `step`, and both `save` and `load` or neither."""

    def setup(self, config: dict[str, Any]) -> None:
        """Comes first in every attempt."""

    def step(self) -> Mapping[str, SupportsFloat]:
        """Runs one iteration and returns its metrics. A `done` that is true ends the trial."""
        raise NotImplementedError("this trainable has no step()")

    def save(self, dir: Path) -> None:
        """Writes all that later steps depend on into `dir`, which is new and empty."""
        raise _NoSave("this trainable has no save()")

    def load(self, dir: Path) -> None:
        """Comes after `setup`, with a private copy of what `save` wrote."""
        _refuse_missing_load()

    def iteration(self) -> int:
        """The number of steps finished so far, in all attempts."""
        return _trial.iteration

    def trial_id(self) -> int:
        return int(_trial.start.get("trial", 0))

    def seed(self) -> int:
        """The same in every attempt at this trial."""
        return int(_trial.start.get("seed", 0))

    def cpus(self) -> int:
        """This trial's share of the machine, at least 1."""
        return max(1, math.ceil(float(_trial.start.get("cpus", 1))))

    def work_dir(self) -> Path:
        """A private scratch folder, which does not outlive the attempt."""
        if "work_dir" not in _trial.start:
            raise RuntimeError("work_dir() exists only under ratchet.serve")
        path = Path(_trial.start["work_dir"])
        path.mkdir(parents=True, exist_ok=True)
        return path

    def should_yield(self) -> bool:
        """True once Ratchet wants a checkpoint before this step is over. See `unfinished`."""
        return time.monotonic() >= _trial.save_due or _trial.interrupted()


class _NoSave(NotImplementedError):
    pass


def _refuse_missing_load() -> NoReturn:
    raise NotImplementedError(
        "this trainable has no load(), so its checkpoints cannot be restored; "
        "override both save() and load(), or neither"
    )


def _as_number(name: object, value: Any) -> float:
    if not isinstance(name, str):
        raise TypeError(f"a metric's name must be text, not {name!r}")
    if name in _RESERVED_METRICS:
        raise ValueError(
            f"the result has a metric named `{name}`, which Ratchet adds itself; rename it or leave it out"
        )
    if not isinstance(value, (str, bytes)):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            return float(value)  # NumPy and PyTorch scalars too
    raise TypeError(f"metric `{name}` must be one number, not this {type(value).__name__}")


def _as_numbers(metrics: object) -> dict[str, float]:
    if not isinstance(metrics, Mapping):
        raise TypeError(f"a result must be a dict of metrics, not {type(metrics).__name__}")
    if len(metrics) > _MAX_METRICS:
        raise ValueError(f"the result has {len(metrics)} metrics, but the limit is 10,000; report fewer")
    return {name: _as_number(name, value) for name, value in metrics.items()}


def _for_json(metrics: dict[str, float]) -> dict[str, float | str]:
    return {name: value if math.isfinite(value) else str(value) for name, value in metrics.items()}


def report(metrics: Mapping[str, SupportsFloat]) -> None:
    """Ends an iteration of a script, which writes its state into RATCHET_CHECKPOINT_DIR just before or after.

    It returns once that folder may change again. If the trial stops or pauses here, it may never return.
    `training_iteration` gives the script's own number for the iteration.
    Outside Ratchet it prints the metrics.
    """
    if isinstance(metrics, Mapping) and "training_iteration" in metrics:
        others = {name: value for name, value in metrics.items() if name != "training_iteration"}
        numbers = {**_as_numbers(others), "training_iteration": float(metrics["training_iteration"])}
    else:
        numbers = _as_numbers(metrics)
    line = json.dumps(_for_json(numbers)) + "\n"
    if "RATCHET_SOCKET" not in os.environ:
        print(line, end="", flush=True)
    elif os.environ["RATCHET_SOCKET"]:  # only rank 0 reports
        _tell_runner(line)


@atexit.register
def _report_uncaught_infeasible() -> None:
    error = getattr(sys, "last_value", None)
    if isinstance(error, Infeasible) and os.environ.get("RATCHET_SOCKET"):
        with contextlib.suppress(OSError, ValueError):
            _tell_runner(json.dumps(f"{type(error).__name__}: {error}") + "\n")


def _tell_runner(line: str) -> None:
    _flush_log()
    place, name = os.path.split(os.environ["RATCHET_SOCKET"])
    with contextlib.ExitStack() as stack:
        folder = os.open(place, os.O_PATH)  # a socket's address is too short for any path
        stack.callback(os.close, folder)
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        connection.settimeout(None)
        connection.connect(f"/proc/self/fd/{folder}/{name}")
        connection.sendall(line.encode())
        answer = stack.enter_context(connection.makefile("rb")).readline()
    if answer != b"\n":
        raise ValueError(answer.decode(errors="replace").strip() or "the trial is over")


class _Trial:
    """Owns the user's trainable for one attempt, which the `start` order describes."""

    trainable: Trainable

    def __init__(self, start: dict[str, Any], interrupted: Callable[[], bool] = lambda: False) -> None:
        self.start = start
        self.interrupted = interrupted
        self.iteration: int = start.get("iteration", 0)
        self.save_due = math.inf

    def setup(self, make: Callable[[], Trainable]) -> None:
        global _trial
        _trial = self
        self.trainable = make()
        self.trainable.setup(self.start["config"])

    def load(self) -> None:
        if self.start.get("restore"):
            self.trainable.load(Path(self.start["restore"]))

    def step(self) -> tuple[dict[str, float] | None, float]:
        """Returns the metrics, or None if the step is unfinished, and the seconds that it took."""
        began = time.monotonic()
        self.save_due = began + _LONGEST_UNSAVED_S
        returned = self.trainable.step()
        self.save_due = math.inf
        metrics = None
        if returned is not _UNFINISHED:
            metrics = _as_numbers(returned)
            self.iteration += 1
        return metrics, time.monotonic() - began

    def save(self, dir: Path) -> bool:
        try:
            self.trainable.save(dir)
        except _NoSave:
            return False
        if type(self.trainable).load is Trainable.load:  # say so now, not at the first preemption
            _refuse_missing_load()
        return True

    def end(self) -> None:
        left = weakref.ref(self.trainable)
        del self.trainable
        if left() is not None:  # a cycle would keep its GPU memory and its data loader's processes
            gc.collect()


_trial = _Trial({})


def _flush_log() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _unblock_notices() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _NOTICES)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class _Connection:
    """The socket to the worker, and the notices. Finding the socket closed ends the process group."""

    def __init__(self, descriptor: int) -> None:
        self.noticed = False
        self._socket = socket.socket(fileno=descriptor)
        self._socket.setblocking(True)
        self._socket.set_inheritable(False)
        self._unread = bytearray()
        self._reading = threading.Lock()
        self._forked = False
        os.register_at_fork(  # Python drops a signal that reaches a child before it has let go
            before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, _NOTICES),
            after_in_parent=_unblock_notices,
            after_in_child=self._let_go,
        )
        for number in _NOTICES:
            signal.signal(number, self._on_notice)
            signal.siginterrupt(number, False)
        _unblock_notices()

    def send(self, event: str, **fields: Any) -> None:
        line = json.dumps({"event": event, **fields}).encode() + b"\n"
        if len(line) > _MAX_LINE_BYTES:
            raise ValueError("the result is over the limit of 4 MiB; shorten the names of its metrics")
        try:
            self._socket.sendall(line)
        except OSError:
            self._kill_group()

    def receive(self) -> Any:
        with self._reading:
            while b"\n" not in self._unread:
                if len(self._unread) > _MAX_LINE_BYTES:
                    raise ValueError("an order is over the limit of 4 MiB")
                self._read(0)
            line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def interrupted(self) -> bool:
        """Whether there is a notice or a halt, the only order that comes during a run. It stays unread."""
        if self._forked or not self._reading.acquire(blocking=False):
            return self.noticed
        try:
            self._read(socket.MSG_DONTWAIT)
            line, whole, _ = self._unread.partition(b"\n")
        finally:
            self._reading.release()
        return self.noticed or (bool(whole) and json.loads(line)["order"] == "halt")

    def _read(self, flags: int) -> None:
        try:
            received = self._socket.recv(65_536, flags)
        except BlockingIOError:
            return
        except OSError:
            received = b""
        if not received:
            self._kill_group()
        self._unread += received

    def _on_notice(self, number: int, frame: object) -> None:
        self.noticed = True

    def _let_go(self) -> None:
        self._forked = True
        self._socket.close()
        for number in _NOTICES:
            if signal.getsignal(number) == self._on_notice:
                signal.signal(number, signal.SIG_DFL)
        _unblock_notices()

    def _kill_group(self) -> NoReturn:
        with contextlib.suppress(OSError):
            _flush_log()
        if not self._forked:
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _meets(bound: dict[str, Any], metrics: dict[str, float]) -> bool:
    value = metrics.get(bound["metric"], math.nan)
    return math.isfinite(value) and not bound.get("at_most", -math.inf) < value < bound.get(
        "at_least", math.inf
    )


class _Runner:
    """Obeys the worker until the socket closes or a hook raises."""

    def __init__(self, descriptor: int, make: Callable[[], Trainable]) -> None:
        self._connection = _Connection(descriptor)
        self._make = make
        self._trial: _Trial | None = None
        self._hook = "protocol"
        self._unreported_s = 0.0
        self._first_folder = os.getcwd()
        self._first_environment = dict(os.environ)

    def serve(self, saves: bool) -> NoReturn:
        ctypes.CDLL(None).prctl(
            _PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)
        )  # so that orphans count as children
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(line_buffering=True)
        try:
            self._answer("hello", protocol=1, saves=saves)
            while True:
                self._hook = "protocol"
                self._obey(self._connection.receive())
        except BaseException as error:
            traceback.print_exc()
            flags = self._flags(infeasible=isinstance(error, Infeasible))
            self._answer(
                "error", hook=self._hook, message=f"{type(error).__name__}: {error}"[:65_536], **flags
            )
        finally:
            os._exit(1)  # an orderly exit would wait for the threads that the hook left behind

    def _obey(self, order: dict[str, Any]) -> None:
        name = order["order"]
        if name == "start":
            self._start(order)
        elif name == "run":
            self._run(self._started(), order)
        elif name == "save":
            trial, self._hook = self._started(), "save"
            self._answer("saved" if trial.save(Path(order["dir"])) else "cannot_save")
        elif name == "end":
            if self._trial is not None:
                self._trial.end()
            self._trial = None
            self._answer("ended", reusable=not self._connection.noticed and not _has_children())
        elif name != "halt":
            raise ValueError(f"unknown order `{name}`; use the ratchet module of a newer Ratchet")

    def _start(self, order: dict[str, Any]) -> None:
        os.chdir(self._first_folder)  # the trial before this one may have changed both
        for name in os.environ.keys() - self._first_environment.keys():
            del os.environ[name]
        os.environ.update(self._first_environment.items() - os.environ.items())
        self._trial = _Trial(order, self._connection.interrupted)
        self._unreported_s = 0.0
        self._hook = "setup"
        self._trial.setup(self._make)
        self._hook = "load"
        self._trial.load()
        self._answer("ready")

    def _run(self, trial: _Trial, order: dict[str, Any]) -> None:
        self._hook = "step"
        spent_s = 0.0
        metrics: dict[str, float] | None = {}
        while trial.iteration < order["until"] and not self._connection.interrupted():
            metrics, seconds = trial.step()
            spent_s += seconds
            self._unreported_s += seconds
            if metrics is None:
                break
            self._connection.send("result", metrics=_for_json(metrics), seconds=self._unreported_s)
            self._unreported_s = 0.0
            if metrics.get("done") or spent_s >= order.get("seconds", math.inf):
                break
            if any(_meets(bound, metrics) for bound in order.get("bounds", ())):
                break
        self._answer("idle", **self._flags(unfinished=metrics is None))

    def _started(self) -> _Trial:
        if self._trial is None:
            raise ValueError("this order needs a trial, but none has been started")
        return self._trial

    def _flags(self, **flags: bool) -> dict[str, bool]:
        return {name: True for name, holds in {"notice": self._connection.noticed, **flags}.items() if holds}

    def _answer(self, event: str, **fields: Any) -> None:
        _flush_log()
        self._connection.send(event, **fields)


def _read_config(path: str) -> dict[str, Any]:
    try:
        config = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error}") from error
    if not isinstance(config, dict):
        raise argparse.ArgumentTypeError(f'{path}: a config must be a JSON object, such as {{"lr": 0.01}}')
    return config


def _run_by_hand(make: Callable[[], Trainable]) -> None:
    parser = argparse.ArgumentParser(
        description="This is a Ratchet trainable. To tune it, name it in an experiment file and use "
        "`ratchet run`. By hand it runs one trial, and prints a line of JSON for each result.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--config", type=_read_config, required=True, metavar="FILE.json", help="the trial's parameters")
    add("--restore", type=Path, metavar="DIR", help="a checkpoint; a number as its name is its iteration")
    add("--seed", type=int, default=0, metavar="N", help="the trial's seed (default 0)")
    add("--steps", type=int, default=3, metavar="N", help="how many steps to run (default 3)")
    add("--cpus", type=int, default=1, metavar="N", help="the trial's share of CPUs (default 1)")
    options, _ = parser.parse_known_args()  # the script may have arguments of its own
    if options.restore and not options.restore.is_dir():
        parser.error(f"--restore: {options.restore} is not a folder")
    name = options.restore.resolve().name if options.restore else ""
    first = int(name) if name.isdecimal() else 0

    with tempfile.TemporaryDirectory(prefix="ratchet-trial-") as work_dir:
        trial = _Trial({**vars(options), "iteration": first, "work_dir": work_dir})
        trial.setup(make)
        trial.load()
        while trial.iteration < first + options.steps:
            metrics, seconds = trial.step()
            while metrics is None:
                metrics, more = trial.step()
                seconds += more
            metrics.update(training_iteration=trial.iteration, time_this_iter_s=seconds)
            print(json.dumps(_for_json(metrics)), flush=True)
            if metrics.get("done"):
                break
        trial.end()


class _Function(Trainable):
    def __init__(self, function: Callable[[dict[str, Any]], Any]) -> None:
        self._function = function

    def setup(self, config: dict[str, Any]) -> None:
        self._config = config

    def step(self) -> Mapping[str, SupportsFloat]:
        return {**_as_numbers(self._function(self._config)), "done": True}


def serve(trainable: type[Trainable] | Callable[[dict[str, Any]], Mapping[str, SupportsFloat]]) -> None:
    """Serves a subclass of `Trainable`, or a plain function from a config to metrics as a trial of one step.

    Started by a worker, this runs its trials and never returns; it takes over SIGINT and SIGTERM.
    Started by hand with `--config FILE.json`, it runs one trial and catches nothing.
    """
    is_class = isinstance(trainable, type)
    if not callable(trainable) or (isinstance(trainable, type) and not issubclass(trainable, Trainable)):
        raise TypeError(f"serve takes a subclass of ratchet.Trainable or a function, not {trainable!r}")

    def make() -> Trainable:
        return trainable() if isinstance(trainable, type) else _Function(trainable)

    descriptor = os.environ.pop("RATCHET_RUNNER_FD", None)  # a trainable that this one starts is no runner
    if descriptor is None:
        _run_by_hand(make)
    else:
        _Runner(int(descriptor), make).serve(saves=is_class)

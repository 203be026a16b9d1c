"""Serves a worker's orders, by the protocol of docs/runner-protocol.md."""

from __future__ import annotations

import contextlib
import ctypes
import json
import math
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ._errors import print_traceback
from ._metrics import for_json
from ._trainable import Attempt, Infeasible, Trainable, flush_log

_MAX_LINE_BYTES = 4 << 20
_NOTICES = (signal.SIGINT, signal.SIGTERM)
_PR_SET_CHILD_SUBREAPER = 36


def _unblock_notices() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _NOTICES)


def _raw_environment() -> object:
    """The dict behind `os.environb`, which is far quicker to compare than the mapping itself."""
    return getattr(os.environb, "_data", os.environb)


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
            flush_log()
        if not self._forked:
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _meets(bound: dict[str, Any], metrics: dict[str, float]) -> bool:
    value = metrics.get(bound["metric"], math.nan)
    return math.isfinite(value) and not bound.get("at_most", -math.inf) < value < bound.get(
        "at_least", math.inf
    )


class Runner:
    """Obeys the worker until the socket closes or a hook raises."""

    def __init__(self, descriptor: int, make: Callable[[], Trainable]) -> None:
        self._connection = _Connection(descriptor)
        self._make = make
        self._trial: Attempt | None = None
        self._hook = "protocol"
        self._unreported_s = 0.0
        self._first_folder = os.getcwd()
        self._first_environment = dict(os.environb)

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
            print_traceback(error)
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
            if trial.save(Path(order["dir"])):
                self._answer("saved", **trial.memo())
            else:
                self._answer("cannot_save")
        elif name == "end":
            if self._trial is not None:
                self._trial.end()
            self._trial = None
            self._answer("ended", reusable=not self._connection.noticed and not _has_children())
        elif name != "halt":
            raise ValueError(f"unknown order `{name}`; use the ratchet module of a newer Ratchet")

    def _start(self, order: dict[str, Any]) -> None:
        os.chdir(self._first_folder)  # the trial before this one may have changed both
        if _raw_environment() != self._first_environment:
            for name in os.environb.keys() - self._first_environment.keys():
                del os.environb[name]
            os.environb.update(self._first_environment.items() - os.environb.items())
        self._trial = Attempt(order, self._connection.interrupted)
        self._unreported_s = 0.0
        self._hook = "setup"
        self._trial.setup(self._make)
        self._hook = "load"
        self._trial.load()
        self._answer("ready")

    def _run(self, trial: Attempt, order: dict[str, Any]) -> None:
        self._hook = "step"
        spent_s = 0.0
        metrics: dict[str, float] | None = {}
        while trial.iteration < order["until"] and not self._connection.interrupted():
            metrics, seconds = trial.step()
            spent_s += seconds
            self._unreported_s += seconds
            if metrics is None:
                break
            self._connection.send("result", metrics=for_json(metrics), seconds=self._unreported_s)
            self._unreported_s = 0.0
            if metrics.get("done") or spent_s >= order.get("seconds", math.inf):
                break
            if any(_meets(bound, metrics) for bound in order.get("bounds", ())):
                break
        self._answer("idle", **self._flags(unfinished=metrics is None))

    def _started(self) -> Attempt:
        if self._trial is None:
            raise ValueError("this order needs a trial, but none has been started")
        return self._trial

    def _flags(self, **flags: bool) -> dict[str, bool]:
        return {name: True for name, holds in {"notice": self._connection.noticed, **flags}.items() if holds}

    def _answer(self, event: str, **fields: Any) -> None:
        flush_log()
        self._connection.send(event, **fields)

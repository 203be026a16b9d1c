"""What a script, or a function under `ratchet.tune`, calls from its own loop."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import SupportsFloat

from . import _trainable
from ._metrics import as_numbers, for_json
from ._trainable import Infeasible, flush_log

NEEDS_OWN_PROCESS = (
    "`tune` saw no sign in your own code that this function keeps a checkpoint or reports several results; "
    'to run it as one that does, pass checkpoint={"saved": "auto"}'
)

# Under `ratchet.tune`, this hears of each report first.
listener: Callable[[dict[str, float]], None] | None = None
# What this package knows of the script. The engine reads these names among the metrics.
remarks: set[str] = set()
_reports = 0
_folders_by_hand: list[tempfile.TemporaryDirectory[str]] = []
_call_by_hand: FrameType | None = None


def is_script() -> bool:
    """Whether Ratchet runs this process as a script, which reports and has a folder for its checkpoint."""
    return "RATCHET_SOCKET" in os.environ


def iteration() -> int:
    """The number of results that this trial has given so far, in all attempts. Outside Ratchet it is 0."""
    remarks.add("knows_iteration")
    return int(os.environ.get("RATCHET_ITERATION", _trainable.current.iteration)) + _reports


def seed() -> int:
    """A number of up to 64 bits, the same in every attempt at this trial. Outside Ratchet it is 0."""
    return int(os.environ.get("RATCHET_SEED", _trainable.current.start.get("seed", 0)))


def trial_id() -> int:
    """This trial's number. Outside Ratchet it is 0."""
    return int(os.environ.get("RATCHET_TRIAL_ID", _trainable.current.start.get("trial", 0)))


def checkpoint_dir() -> Path:
    """The folder for this trial's state. It holds the restored checkpoint, if there is one.

    Outside Ratchet it is a temporary folder, which is new for each call that a script or a cell makes.
    """
    global _call_by_hand
    if "RATCHET_CHECKPOINT_DIR" in os.environ:
        return Path(os.environ["RATCHET_CHECKPOINT_DIR"])
    if listener is not None:
        raise RuntimeError(NEEDS_OWN_PROCESS)
    if _trainable.current.start:
        raise RuntimeError(
            "checkpoint_dir() is for scripts; a trainable is given a folder in save() and load()"
        )
    call = sys._getframe(1)
    while call.f_code.co_name != "<module>" and call.f_back and call.f_back.f_code.co_name != "<module>":
        call = call.f_back
    if call is not _call_by_hand:
        _call_by_hand = call
        _folders_by_hand.append(tempfile.TemporaryDirectory(prefix="ratchet-by-hand-"))
    return Path(_folders_by_hand[-1].name)


def report(metrics: Mapping[str, SupportsFloat]) -> None:
    """Ends an iteration of a script, which saves into `checkpoint_dir()` just before or after.

    It returns once that folder may change again. If the trial stops or pauses here, it may never return.
    `training_iteration` gives the script's own number for the iteration.
    Outside Ratchet it prints the metrics.
    """
    if isinstance(metrics, Mapping) and "training_iteration" in metrics:
        others = {name: value for name, value in metrics.items() if name != "training_iteration"}
        numbers = {**as_numbers(others), "training_iteration": float(metrics["training_iteration"])}
    else:
        numbers = as_numbers(metrics)
    global _reports
    told = {f"ratchet:{name}": 1.0 for name in remarks if is_script()}
    line = json.dumps(for_json({**numbers, **told})) + "\n"
    if listener is not None:
        listener(numbers)
    if is_script():
        if os.environ["RATCHET_SOCKET"]:  # only rank 0 reports
            _tell_runner(line)
        _reports += 1
    elif listener is None:
        print(line, end="", flush=True)


def tell_saved() -> None:
    """Says that `checkpoint_dir()` holds a whole save from inside an iteration, and waits for its copy."""
    if os.environ.get("RATCHET_SOCKET"):
        _tell_runner('{"ratchet:is_only_save": 1}\n')


@atexit.register
def _report_uncaught_infeasible() -> None:
    error = getattr(sys, "last_value", None)
    if isinstance(error, Infeasible) and os.environ.get("RATCHET_SOCKET"):
        with contextlib.suppress(OSError, ValueError):
            _tell_runner(json.dumps(f"{type(error).__name__}: {error}") + "\n")


def _tell_runner(line: str) -> None:
    flush_log()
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

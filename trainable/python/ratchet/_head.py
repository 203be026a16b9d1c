"""Runs `ratchet run` as a child process, to its end."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from ._engine import executable, in_python_terms
from ._errors import Error, InputError, RevisionError
from ._progress import Progress

_TICK_S = 0.5
# `tune` may itself be called by a batch job, whose place its trials must not take.
_OF_ENCLOSING_TRIAL = {
    f"RATCHET_{name}" for name in ("CHECKPOINT_DIR", "ITERATION", "SEED", "SOCKET", "TRIAL_ID")
}


class _Head:
    """It stays in this process's group, so that it may draw on the terminal, and Ctrl-C reaches it."""

    def __init__(self, flags: Sequence[str], progress: Progress) -> None:
        self.process = subprocess.Popen(
            [executable(), "run", "/dev/stdin", "--for-python", *flags],
            env={name: value for name, value in os.environ.items() if name not in _OF_ENCLOSING_TRIAL},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if progress.terminal is None else progress.terminal,
        )
        self.output = b""
        self.last_lines: deque[str] = deque(maxlen=10)
        self._progress = progress
        self._unfinished_line = b""

    def give(self, settings: dict[str, Any]) -> None:
        """The settings go through a pipe, since they may hold secrets."""
        assert self.process.stdin is not None
        with contextlib.suppress(BrokenPipeError), self.process.stdin as pipe:  # it has refused a flag
            pipe.write(json.dumps(settings).encode())

    def follow(self) -> None:
        """Returns when the head and its workers have closed their output, and the head has ended."""
        with selectors.DefaultSelector() as selector:
            for pipe in filter(None, (self.process.stdout, self.process.stderr)):
                selector.register(pipe, selectors.EVENT_READ)
            while selector.get_map():
                ready = selector.select(_TICK_S)
                for key, _ in ready:
                    if not (received := os.read(key.fd, 65_536)):
                        selector.unregister(key.fileobj)
                    elif key.fileobj is self.process.stdout:
                        self.output += received
                    else:
                        self._take_lines(received)
                if not ready and self.process.poll() is not None:
                    break  # a program that it started, such as ssh, may stay
                self._progress.on_tick()
        self.process.wait()

    def stop(self) -> None:
        """Has it save its trials. SIGRTMIN does no more than that, even if Ctrl-C has reached it too."""
        self.process.send_signal(signal.SIGRTMIN)
        try:
            self.follow()
            self._progress.on_line("Interrupted. The same call goes on from here.")
        except BaseException:
            while self.process.poll() is None:  # it exits at once when it has had two
                self.process.send_signal(signal.SIGINT)
                time.sleep(0.05)

    def _take_lines(self, received: bytes) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + received).split(b"\n")
        for line in lines:
            self.last_lines.append(line.decode(errors="replace"))
            self._progress.on_line(self.last_lines[-1])


def run(settings: dict[str, Any], flags: Sequence[str], progress: Progress) -> None:
    """Returns once the experiment has finished, has failed, or was interrupted by another process."""
    head = _Head(flags, progress)
    with head.process:
        try:
            head.give(settings)
            head.follow()
        except BaseException:
            head.stop()
            raise
    status = head.process.returncode
    if head.output:
        refusal = json.loads(head.output)
        message = in_python_terms(refusal["error"])
        if not refusal["bad_input"]:
            raise Error(message)
        raise (RevisionError if 'on_change="relearn"' in message else InputError)(message)
    said = "\n".join(line for line in head.last_lines if "--help" not in line)
    if status == 2:
        raise InputError(in_python_terms(said) or "an argument of `tune` is wrong; see the message above")
    if status != 0 and status < 128:
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
        raise Error(f"the head {how}; calling `tune` again goes on from here\n{said}".strip())

"""Shows a run's progress where the user is: on standard error, or in a notebook."""

from __future__ import annotations

import contextlib
import sys
import time
from collections import deque
from html import escape
from pathlib import Path
from typing import Any

from . import _summary
from ._errors import Error
from ._results import Results

_MOST_NOTES = 200
_NOTES_WHILE_RUNNING = 6
_MOST_TRACEBACKS = 3
_TRACEBACK = "Traceback (most recent call last):"


class Progress:
    """Shows nothing. `terminal` is a descriptor on which the head may draw its own table."""

    terminal: int | None = None

    def on_line(self, line: str) -> None:
        """The head has printed this."""

    def on_tick(self) -> None:
        """Comes at least twice a second."""

    def on_end(self, results: Results | None) -> None:
        """There are no results if the run was refused or interrupted."""


class _OnStandardError(Progress):
    def __init__(self) -> None:
        with contextlib.suppress(AttributeError, OSError, ValueError):  # it may be any object that can write
            self.terminal = sys.stderr.fileno() if sys.stderr.isatty() else None

    def on_line(self, line: str) -> None:
        with contextlib.suppress(OSError):  # nobody is reading, and the experiment goes on
            print(line, file=sys.stderr, flush=True)

    def on_end(self, results: Results | None) -> None:
        if results is not None and results.state != "failed":
            self.on_line("\n".join([*tracebacks_of(results), *_summary.lines_of(results)]))


class _InNotebook(Progress):
    """One output, which is drawn again and again."""

    def __init__(self, dir: Path) -> None:
        from IPython.display import DisplayHandle

        self._dir = dir
        self._output: Any = DisplayHandle()
        self._is_shown = False
        self._notes: deque[str] = deque(maxlen=_MOST_NOTES)
        self._due_at = time.monotonic() + 0.5

    def on_line(self, line: str) -> None:
        self._notes.append(line)

    def on_tick(self) -> None:
        began = time.monotonic()
        if began < self._due_at:
            return
        with contextlib.suppress(Error):  # the folder may not be there yet
            results = Results(self._dir)
            if results.state == "running":
                notes = escape("\n".join(list(self._notes)[-_NOTES_WHILE_RUNNING:]))
                self._show(repr(results), f"{_summary.as_html(results)}<pre>{notes}</pre>")
        # Reading a large experiment takes a twentieth of the time at most.
        self._due_at = began + max(1, 20 * (time.monotonic() - began))

    def on_end(self, results: Results | None) -> None:
        notes = "\n".join(self._notes)
        if results is None:
            if notes:
                self._show(notes, f"<pre>{escape(notes)}</pre>")
            return
        lines = _summary.lines_of(results)
        warnings = [note for note in self._notes if "WARNING" in note or note.startswith("Warning")]
        shown = "<br>".join(map(escape, [*lines, *warnings]))
        self._show(
            "\n".join(lines),
            f"<p>{shown}</p><details><summary>Notes</summary><pre>{escape(notes)}</pre></details>",
        )
        if results.state != "failed":
            for text in tracebacks_of(results):
                print(text, file=sys.stderr)

    def _show(self, text: str, html: str) -> None:
        draw = self._output.update if self._is_shown else self._output.display
        draw({"text/plain": text, "text/html": _summary.html_block(html)}, raw=True)
        self._is_shown = True


def progress_for(dir: Path, quiet: bool) -> Progress:
    if quiet:
        return Progress()
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return _InNotebook(dir) if hasattr(shell, "kernel") else _OnStandardError()


def tracebacks_of(results: Results) -> list[str]:
    """For each of the first few ways in which trials have failed, the whole traceback from a log.

    A trial's `error` has only the last lines, which may all be inside a library.
    """
    texts: list[str] = []
    seen = set()
    for trial in results.trials:
        ending = (trial.error or "").rstrip().rpartition("\n")[2]
        if trial.state != "failed" or ending in seen or "ratchet.Infeasible" in ending:
            continue
        seen.add(ending)
        _, found, rest = trial.log.rpartition(_TRACEBACK)
        cause = found + rest.rstrip() if found and ending.strip() in rest else trial.error
        texts.append(_summary.printable(f"Trial {trial.id} failed, with the config {trial.config}:\n{cause}"))
        if len(texts) == _MOST_TRACEBACKS:
            break
    return texts

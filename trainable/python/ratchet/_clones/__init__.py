"""Reads a script, without running it, to show that a clone of it trains with its own value of a parameter.

Restoring a parent's checkpoint may bring the parent's value back. The reading follows the parameter through
the shell and through Python, and raises `Doubt` at whatever it does not understand.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._errors import FUNCTION_FOLDER
from .program import Program
from .question import Doubt, Launch, Question
from .saves import Places
from .shell import launches_in


def _read(question: Question, launches: list[Launch]) -> set[Path]:
    """Returns the files that it has read."""
    read: set[Path] = set()
    places: Places = set()
    known = -1
    while known < len(places):  # each reading takes what the one before has saved for the parent's files
        known = len(places)
        for launch in launches:
            read |= Program(question, launch, places).read()
    return read


def doubt_about(question: Question) -> str:
    """Why the old value may come back, in words. It is empty if that cannot happen."""
    for file in question.files:
        if file.parent.name.startswith(FUNCTION_FOLDER):
            doubts: dict[str, str] = json.loads(file.with_name("doubts.json").read_bytes())
            return doubts.get(question.parameter, "`ratchet.tune` has not read its function for that")
    try:
        for file in sorted(set(question.files) - _read(question, launches_in(question))):
            if file.suffix == ".py" and b"RATCHET_CONFIG" in file.read_bytes():
                raise Doubt(f"Ratchet cannot tell how {file.name} is run")
    except Doubt as doubt:
        return str(doubt)
    return ""


def doubts_about_function(
    script: Path, text: str, files: list[Path], space: Mapping[str, Any]
) -> dict[str, str]:
    """The same for each parameter of the function that a script with this text gives to `ratchet.tune`."""
    doubts = dict.fromkeys(space, "")
    config = {name: None if "None" in str(values) else 1 for name, values in space.items()}
    for name in space:
        try:
            _read(Question(name, config, [], files), [Launch(script, Path.cwd(), [], set(), caller=text)])
        except Doubt as doubt:
            doubts[name] = str(doubt)
        except Exception as error:
            doubts[name] = f"Ratchet could not read its function: {error!r}"
    return doubts


def main() -> None:
    """Takes the question as JSON, and prints the first parameter in doubt, and the reason under it."""
    given = json.load(sys.stdin)
    steps = [(command, Path(folder).resolve()) for command, folder in given["steps"]]
    files = [Path(file).resolve() for file in given["files"]]
    for parameter in given["changed"]:
        if doubt := doubt_about(Question(parameter, given["config"], steps, files)):
            sys.stdout.buffer.write(f"{parameter}\n{doubt}".encode())
            return

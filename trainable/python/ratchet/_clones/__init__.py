"""Reads a script, without running it, to show that a clone of it trains with its own value of a parameter.

Restoring a parent's checkpoint may bring the parent's value back. The reading follows the parameter through
the shell and through Python, and raises `Doubt` at whatever it does not understand. So a gap in its knowledge
costs a question, and never a wrong result.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from .program import Program
from .question import Doubt, Question
from .saves import Places
from .shell import launches_in


def doubt_about(question: Question) -> str:
    """Why the old value may come back, in words. It is empty if that cannot happen."""
    try:
        unread = set(question.files)
        places: Places = set()
        known = -1
        while known < len(places):  # each reading takes what the one before has saved for the parent's files
            known = len(places)
            for launch in launches_in(question):
                unread -= Program(question, launch, places).read()
        for file in sorted(unread):
            if file.suffix == ".py" and b"RATCHET_CONFIG" in file.read_bytes():
                raise Doubt(f"Ratchet cannot tell how {file.name} is run")
    except Doubt as doubt:
        return str(doubt)
    return ""


def main() -> None:
    """Takes the question as JSON, and prints the first parameter in doubt, and the reason under it."""
    given = json.load(sys.stdin)
    steps = [(command, Path(folder).resolve()) for command, folder in given["steps"]]
    files = [Path(file).resolve() for file in given["files"]]
    for parameter in given["changed"]:
        if doubt := doubt_about(Question(parameter, given["config"], steps, files)):
            sys.stdout.buffer.write(f"{parameter}\n{doubt}".encode())
            return

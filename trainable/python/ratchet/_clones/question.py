"""What is asked about a script, and the answer when the reading cannot settle it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Doubt(Exception):
    """Its text ends the sentence "It may train with the old value, since …"."""


@dataclass
class Question:
    parameter: str
    config: dict[str, Any]
    steps: list[tuple[str, Path]]  # each command, and the folder in which it runs
    files: list[Path]  # the project's code that the commands lead to


@dataclass
class Launch:
    """One start of a Python script. Its words still have their `{name}`s."""

    script: Path
    folder: Path
    words: list[str]
    variables: set[str]  # those of the environment that are made from the parameter
    caller: str | None = None  # its text, if the trial is the function that it gives to `ratchet.tune`

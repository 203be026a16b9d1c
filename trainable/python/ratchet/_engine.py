"""Finds the `ratchet` executable, and asks it questions."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ._errors import Error, InputError

_ARGUMENTS_BY_FLAG = {
    "--advertise": "`advertise`",
    "--cluster": "`cluster`",
    "--dir": "`dir`",
    "--fresh": "fresh=True",
    "--keep-results": 'on_change="keep"',
    "--listen": "`listen`",
    "--mirror": "`mirror`",
    "--relearn": 'on_change="relearn"',
    "--retry-failed": "retry_failed=True",
    "--workers": "`workers`",
}


def executable() -> str:
    """That of this package's wheel, or of the installation whose share/ratchet/python it is in."""
    package = Path(__file__).resolve().parent
    prefixes = [Path(folder, "_installation") for folder in sys.modules["ratchet"].__path__]
    if package.parent.match("share/ratchet/python"):
        prefixes.append(package.parents[3])
    found = next(filter(None, (shutil.which(str(prefix / "bin/ratchet")) for prefix in prefixes)), None)
    if found is None:
        raise Error(f"the package in {package} has no `ratchet` executable with it; install ratchet-tune")
    return found


def in_python_terms(message: str) -> str:
    """Names arguments in place of flags, and drops places in a file that the user never wrote."""
    message = re.sub(r"^(/dev/stdin:\d+:\d+|ratchet): ", "", message.strip(), flags=re.MULTILINE)
    return re.sub(r"(?<!\S)--[a-z-]+", lambda flag: _ARGUMENTS_BY_FLAG.get(flag[0], flag[0]), message)


def ask(*words: str) -> Any:
    """The JSON that `ratchet WORDS --json` prints."""
    done = subprocess.run([executable(), *words, "--json"], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        message = in_python_terms(done.stderr.decode(errors="replace"))
        raise (InputError if done.returncode == 2 else Error)(message)
    return json.loads(done.stdout)

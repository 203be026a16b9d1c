"""Runs clang-tidy on translation units, skipping those that have passed before in any checkout.

A pass is remembered under a hash of clang-tidy's version and settings, the compiler's flags, and the
contents of every file that the unit includes. Headers are checked through the units that include them.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ratchet-tidy"


@dataclass
class Unit:
    source: Path
    directory: str
    compiler: str
    flags: list[str]


def output_of(*command: str | Path, cwd: str | Path = ROOT) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_units(build: Path) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if word != "-Werror"]
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, entry["directory"], compiler, flags)
    return units


def generate_headers(build: Path, jobs: int) -> None:
    """Protobuf's output is not checked, but other units include it."""
    targets = [
        line.rpartition(":")[0]
        for line in output_of("ninja", "-C", build, "-t", "targets", "all").splitlines()
    ]
    headers = [target for target in targets if target.endswith(".pb.h")]
    if headers:
        subprocess.run(["ninja", "-C", build, f"-j{jobs}", *headers], check=True)


@functools.cache
def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def linter_for(folder: Path) -> str:
    """Its version, and its settings for the files of that folder."""
    settings = output_of("clang-tidy", "--dump-config", folder / "any.cpp", "--")
    return settings + output_of("clang-tidy", "--version")


def fingerprint(unit: Unit) -> str:
    rule = output_of(unit.compiler, *unit.flags, "-M", "-MT", "unit", unit.source, cwd=unit.directory)
    included = shlex.split(rule.replace("\\\n", " "))[1:]
    parts = [linter_for(unit.source.parent)]
    parts += unit.flags + [name + file_hash(Path(unit.directory, name)) for name in included]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def passes(unit: Unit) -> bool:
    try:
        record = CACHE / fingerprint(unit)
    except subprocess.CalledProcessError:
        return False  # the compiler has said why
    if record.exists():
        return True
    began = time.monotonic()
    command = ["clang-tidy", "--quiet", str(unit.source), "--", *unit.flags, "-Wno-unknown-warning-option"]
    run = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True)
    findings = run.stdout + run.stderr if run.returncode else ""
    print(
        f"{findings}clang-tidy {unit.source.relative_to(ROOT)}: {time.monotonic() - began:.0f} s", flush=True
    )
    if run.returncode == 0:
        record.touch()
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    generate_headers(arguments.build, arguments.jobs)
    units = read_units(arguments.build)
    sources = [file.resolve() for file in arguments.files if file.suffix == ".cpp"]
    strays = [source for source in sources if source not in units]
    for source in strays:
        print(f"{source} cannot be checked, since no CMake target compiles it", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(passes, [units[source] for source in sources if source in units]))
    return 0 if all(verdicts) and not strays else 1


if __name__ == "__main__":
    sys.exit(main())

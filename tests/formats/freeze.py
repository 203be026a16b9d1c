"""Makes a release write unfinished folders, and keeps them with what that release says of them.

    unshare --uts sh -c 'hostname node && python3 tests/formats/freeze.py PATH/TO/ratchet tests/formats/N'

The archive has an experiment for each searcher and scheduler, one that its user has changed, and a queue.
Each head was killed, so its newest commits are only in SQLite's log.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

PLACE = Path("/tmp/frozen")  # a queue stores the paths of its entries' files
RANGES = {
    "rate": {"type": "float", "low": 0.01, "high": 0.9},
    "kind": {"type": "choice", "values": ["a", "é"]},
}
POINTS = RANGES | {"rate": {"type": "choice", "values": [0.1, 0.2, 0.3, 0.4]}}
SWEEPS = {
    "bayes-promote": {
        "search": "bayes",
        "scheduler": {"type": "asha", "variant": "promote", "reduction_factor": 2},
    },
    "tpe-pbt": {"search": "tpe", "scheduler": {"type": "pbt", "perturbation_interval": 2, "population": 4}},
    "sobol-median": {"search": "sobol", "scheduler": "median"},
    "random-asha": {"search": "random", "scheduler": {"type": "asha", "reduction_factor": 2}},
    "grid-fifo": {"search": "grid", "scheduler": "fifo", "space": POINTS},
}
COMMON = {
    "trainable": ["python3", "train.py"],
    "metric": "loss",
    "mode": "min",
    "seed": 1,
    "num_samples": 8,
    "space": RANGES,
    "stop": {"training_iteration": 6},
    "checkpoint": {"every": 1},
    "worker_timeout": "60s",
}
STEERED = {
    "metric": None,
    "mode": None,
    "objectives": {"loss": "min", "cost": "min"},
    "require": {"cost": {"at_most": 4}},
    "where": ["rate > 0.02"],
    "repeats": "auto",
    "scheduler": "auto",
}
JOBS = {
    "done": {"run": "true"},
    "broken": {"run": "test -e mended", "max_failures": 0},
    "large": {"run": "true", "resources": {"gpu": 64}},
    "dropped": {"run": "true", "resources": {"gpu": 64}},
}
READINGS = {
    "status": ["status", "--json"],
    "best": ["best", "--json"],
    "results": ["results", "--format", "csv"],
}


def ratchet(*words, **options):
    return subprocess.run([sys.argv[1], *words], cwd=PLACE, capture_output=True, text=True, **options)


def halting(folder):
    return os.environ | {"HALT": "15", "FOLDER": str(PLACE / folder)}


def read(*words):
    """Reads a copy, since a reader of that release may change the folder."""
    shutil.copytree(PLACE / words[1], PLACE / "copy" / words[1], ignore=shutil.ignore_patterns("*.sock"))
    said = ratchet(words[0], f"copy/{words[1]}", *words[2:], check=True).stdout
    shutil.rmtree(PLACE / "copy")
    return said.replace(f"{PLACE}/copy/", f"{PLACE}/")


def run_until_killed(name, settings, *flags):
    (PLACE / f"{name}.yaml").write_text(json.dumps(COMMON | settings))
    (PLACE / f"{name}.steps").unlink(missing_ok=True)
    run = ratchet("run", f"{name}.yaml", "--dir", name, "--workers", "2", *flags, env=halting(name))
    assert run.returncode == -9, run.stderr


def keep_readings(name):
    for reading, (command, *flags) in READINGS.items():
        (PLACE / f"{name}.{reading}").write_text(read(command, name, *flags))


def freeze_steered(name="steered"):
    """It has two revisions, a changed space, and requests of which some wait for the next head."""
    run_until_killed(name, STEERED)
    ratchet("trial", "add", name, "rate=0.5", "kind=a", check=True)
    ratchet("set", name, "num_samples=16", check=True)
    wider = RANGES | {"decay": {"type": "float", "low": 0, "high": 1, "was": 0}}
    run_until_killed(name, STEERED | {"space": wider, "env": {"REVISED": "1"}}, "--keep-results")
    ratchet("trial", "forget", name, "0", check=True)
    ratchet("trial", "repeat", name, "1", "--times", "1", check=True)
    keep_readings(name)


def freeze_queue():
    line = [sys.argv[1], "head", "--dir", "queue", "--workers", "1"]
    head = subprocess.Popen(line, cwd=PLACE, env=halting("queue"), stderr=subprocess.DEVNULL)
    while ratchet("queue", "queue").returncode != 0:
        time.sleep(0.1)
    for name, job in JOBS.items():
        (PLACE / f"{name}.yaml").write_text(json.dumps(job))
        ratchet("submit", f"{name}.yaml", "--head", "queue", *([] if "resources" in job else ["--wait"]))
    ratchet("cancel", "queue", "dropped", check=True)
    ratchet("submit", "grid-fifo.yaml", "--head", "queue", check=True)
    assert head.wait() == -9
    (PLACE / "queue.entries").write_text(read("queue", "queue", "--json"))


def without_keys(member):
    member.uname = member.gname = ""
    is_kept = (member.isfile() or member.isdir()) and not member.name.endswith(
        ("join.json", "keys.json", ".steps")
    )
    return member if is_kept else None


PLACE.mkdir()
shutil.copy(Path(__file__).with_name("train.py"), PLACE)
for sweep, choices in SWEEPS.items():
    run_until_killed(sweep, choices)
    keep_readings(sweep)
freeze_steered()
freeze_queue()
with tarfile.open(Path(sys.argv[2], "killed.tar.xz"), "w:xz") as archive:
    archive.add(PLACE, ".", filter=without_keys)
shutil.rmtree(PLACE)

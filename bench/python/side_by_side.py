"""Runs one Python function under `ratchet.tune` and, given the peers' Python, under Ray Tune and Optuna."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("RATCHET_BUILD", HERE.parents[1] / "build")).resolve()


def measure(python: str, tuner: str, trials: int) -> dict[str, float]:
    program = HERE / "one_tuner.py"
    start: list[str | Path] = [HERE.parent / "peers/run-ray"] if tuner == "ray" else [python, program]
    variables = {"PYTHON": python, "PROGRAM": str(program), "PYTHONPATH": str(BUILD / "share/ratchet/python")}
    ran = subprocess.run(
        [*start, tuner, str(trials)], env=os.environ | variables, capture_output=True, text=True
    )
    if "figures:" not in ran.stdout:
        raise RuntimeError(f"{tuner} did not finish:\n{ran.stderr[-2000:]}")
    figures: dict[str, float] = json.loads(ran.stdout.rpartition("figures:")[2].splitlines()[0])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers = os.environ.get("PEERS_PYTHON")
    parser.add_argument(
        "--peers", metavar="PYTHON", default=peers, help="one with Ray, Optuna and cloudpickle"
    )
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    tuners = ["ratchet", "ray", "optuna-sqlite", "optuna"] if arguments.peers else ["ratchet"]
    rounds = [
        {tuner: measure(arguments.peers or sys.executable, tuner, arguments.trials) for tuner in tuners}
        for _ in range(arguments.repeats)
    ]
    print(f"{'median':<28}", *(f"{tuner:>14}" for tuner in tuners))
    for figure in rounds[0]["ratchet"]:
        medians = (statistics.median(each[tuner][figure] for each in rounds) for tuner in tuners)
        print(f"{figure:<28}", *(f"{median:>14.4g}" for median in medians))


if __name__ == "__main__":
    main()

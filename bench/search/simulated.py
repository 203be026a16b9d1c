"""Measures regret through `ratchet simulate`, with four workers, on tables of recorded curves."""

import argparse
import csv
import json
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from transfer import ratchet

SOLVED = 0.001  # a lower regret counts as this in the geometric mean


def regret_of(table: Path, settings: list[str], flags: list[str], seeds: range) -> float:
    """The mean over the seeds."""
    file = table.with_suffix(".yaml")
    sign = -1 if "mode: max" in file.read_text() else 1
    with table.open(newline="") as text:
        header, *rows = csv.reader(text)
    bests = [min(sign * float(cell) for cell in row[header.index("1") :]) for row in rows]

    def run(seed: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            words = [f"--set={setting}" for setting in [*settings, f"seed={seed}"]]
            place = ("--curves", table, "--dir", Path(folder) / "run", "--workers", 4)
            status = json.loads(ratchet("simulate", file, *place, "--json", *words, *flags))
        return float(min(sign * trial["value"] for trial in status["trials"] if trial["value"] is not None))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return (statistics.mean(pool.map(run, seeds)) - min(bests)) / (statistics.median(bests) - min(bests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="TASK.csv, with TASK.yaml beside it")
    parser.add_argument("--set", action="append", default=[], help="as for `ratchet simulate`")
    parser.add_argument("--recorded-times", action="store_true")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    settings = ["scheduler=auto", "budget.iterations=250", *given.set]
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    regrets = []
    for table in given.tables:
        regrets.append(regret_of(table, settings, ["--recorded-times"] * given.recorded_times, seeds))
        print(f"{table.stem},{regrets[-1]:.3g}", flush=True)
    print(f"geometric_mean,{statistics.geometric_mean(max(regret, SOLVED) for regret in regrets):.3g}")


if __name__ == "__main__":
    main()

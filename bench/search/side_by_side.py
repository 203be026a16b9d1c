"""Puts the figures of Ratchet's searchers beside those of Optuna and Ax."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plot import Series, draw
from recorded import CURVES, FUNCTIONS, TRADEOFFS

ROOT = Path(__file__).resolve().parents[2]
BENCH = Path(os.environ.get("RATCHET_BUILD", ROOT / "build")) / "bench/search/search_bench"
DESIGNS = {
    "bayes, promote": ["--variant", "promote"],
    "bayes, stop": ["--variant", "stop"],
    "tpe, promote": ["--search", "tpe", "--variant", "promote"],
    "random, stop": ["--search", "random", "--variant", "stop"],
}


def table(*words: object) -> dict[str, list[float]]:
    lines = subprocess.check_output([str(word) for word in (BENCH, *words)], text=True).splitlines()
    return {name: [float(cell) for cell in cells] for name, *cells in csv.reader(lines[1:])}


def show(title: str, *cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"{title:<44}" + "".join(f"{text:>12}" for text in texts), flush=True)


def functions(seeds: list[object]) -> None:
    ours = table("functions", *seeds) | table("further-functions", *seeds)
    show("typical regret", "bayes", "best peer", "", "ratio")
    for name, (peer, regret) in FUNCTIONS.items():
        show(name, ours[name][0], regret, peer, ours[name][0] / regret)
    ratios = (ours[name][0] / regret for name, (_, regret) in FUNCTIONS.items())
    show("geometric mean", "", "", "", statistics.geometric_mean(ratios))


def tradeoffs(folder: Path | None, seeds: list[object]) -> None:
    for kind, (peer, regret) in TRADEOFFS.items():
        words = ["tradeoffs", kind, *([folder] if folder else []), *seeds]
        columns = [table(*words, "--search", search) for search in ("bayes", "tpe", "random")]
        show(f"mean regret: {kind}", "bayes", "tpe", "random")
        for task in columns[0]:
            show("  " + task, *(column[task][0] for column in columns))
        if folder:
            show(f"  as a share of {peer}'s {regret}", columns[0]["mean"][0] / regret)


def latency(peers: str | None, objectives: int) -> None:
    show(
        f"ms to suggest for {objectives}, by observations",
        "median",
        "mean",
        *(("Optuna GP", "ratio") if peers else ()),
    )
    for count, (_, median, mean) in table("latency", "--objectives", objectives).items():
        if not peers or int(count) > (1000 if objectives == 1 else 200):
            show(count, median, mean)
            continue
        words = [
            peers,
            str(ROOT / "bench/peers/searchers.py"),
            "latency",
            "optuna-gp",
            "--observations",
            count,
            f"--objectives={objectives}",
        ]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        theirs = 1000 * json.loads(subprocess.check_output(words, env=one_thread))["median_seconds"]
        show(count, median, mean, round(theirs), theirs / median)


def curves(folder: Path, seeds: list[object], plot: Path | None) -> None:
    spent = range(50, 1001, 50)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(
            lambda flags: table("curves", folder, "--every", 50, *flags, *seeds), DESIGNS.values()
        )
        tables = dict(zip(DESIGNS, runs))
    lines: dict[str, Series] = {
        name: list(zip(spent, rows["geometric_mean"])) for name, rows in tables.items()
    }
    goal = min(series[-1][1] for series in CURVES.values())
    show("regret on curves, by iterations", 250, 500, 1000, f"to {goal}")
    for name, series in (lines | CURVES).items():
        reached = next((int(at) for at, regret in series if regret <= goal), "never")
        show(name, *(dict(series)[mark] for mark in (250, 500, 1000)), reached)
    for task, regrets in list(tables["bayes, promote"].items())[:-1]:
        show("  " + task, *(regrets[spent.index(mark)] for mark in (250, 500, 1000)))
    if plot:
        plot.write_text(draw(lines | CURVES, dashed=set(CURVES)) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help="of functions, latency, tradeoffs and curves; by default all"
    )
    parser.add_argument(
        "--peers", metavar="PYTHON", default=os.environ.get("PEERS_PYTHON"), help="has Optuna"
    )
    parser.add_argument("--curves", type=Path, default=os.environ.get("CURVES"), help="a folder of tables")
    parser.add_argument(
        "--results", type=Path, help="a folder of tables for tradeoffs; by default, functions"
    )
    parser.add_argument("--plot", type=Path, help="an SVG file for the curves' regret")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = ["--seeds", arguments.seeds, "--first-seed", arguments.first_seed]
    for name in arguments.names or ("functions", "latency", "tradeoffs", "curves"):
        if name == "functions":
            functions(seeds)
        elif name == "latency":
            latency(arguments.peers, 1)
            latency(arguments.peers, 2)
        elif name == "tradeoffs":
            tradeoffs(arguments.results, seeds)
        elif name != "curves":
            parser.error(f"no such part: {name}")
        elif arguments.curves:
            curves(arguments.curves, seeds, arguments.plot)
        else:
            print("Set CURVES to a folder of recorded curves, to measure early stopping.", file=sys.stderr)


if __name__ == "__main__":
    main()

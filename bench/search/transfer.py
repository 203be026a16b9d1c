"""Measures `learn_from` with `ratchet simulate`, on recorded curves of tasks that share a space."""

import argparse
import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

RATCHET = Path(os.environ.get("RATCHET_BUILD", Path(__file__).resolve().parents[2] / "build")) / "bin/ratchet"
SETTINGS = ["search=bayes", "scheduler={type: asha, variant: promote, grace_period: 2, reduction_factor: 3}"]
MARKS = (125, 250, 500)
KINDS = ("none", "true", "shuffled", "reversed")
SOURCES = 3
SOURCE_ITERATIONS = 1000
# A source is one run, with luck of its own, so the sources are made anew after so many seeds.
SEEDS_FOR_EACH_SOURCE = 5


class Task:
    """TASK.csv and TASK.yaml, of a metric that is minimised."""

    def __init__(self, table: Path) -> None:
        self.table = table
        with table.open(newline="") as file:
            self.header, *self.rows = csv.reader(file)
        self.first = self.header.index("1")
        self.bests = [min(map(float, row[self.first :])) for row in self.rows]

    def regret(self, loss: float) -> float:
        return (loss - min(self.bests)) / (statistics.median(self.bests) - min(self.bests))

    def mislead(self, kind: str, to: Path) -> Path:
        """Writes the table with each config's curve swapped for another's."""
        ranked = sorted(range(len(self.rows)), key=self.bests.__getitem__)
        others = ranked[::-1] if kind == "reversed" else random.Random(0).sample(ranked, len(ranked))
        rows = [
            self.rows[own][: self.first] + self.rows[other][self.first :]
            for own, other in zip(ranked, others)
        ]
        with to.open("w", newline="") as file:
            csv.writer(file).writerows([self.header, *rows])
        return to


def ratchet(*words: object) -> str:
    return subprocess.run([RATCHET, *map(str, words)], check=True, capture_output=True, text=True).stdout


def simulate(task: Task, table: Path, folder: Path, *settings: str) -> None:
    flags = [f"--set={setting}" for setting in settings]
    ratchet(
        "simulate",
        task.table.with_suffix(".yaml"),
        "--curves",
        table,
        "--dir",
        folder,
        "--workers",
        4,
        *flags,
    )


def make_source(task: Task, kind: str, folder: Path) -> None:
    table = task.table if kind == "true" else task.mislead(kind, folder.with_suffix(".csv"))
    seed = random.Random(folder.name).randrange(2**31)
    simulate(task, table, folder, *SETTINGS, f"budget.iterations={SOURCE_ITERATIONS}", f"seed={seed}")


def regrets(task: Task, sources: list[Path], seed: int, folder: Path) -> list[float]:
    learn_from = json.dumps([str(source) for source in sources])
    simulate(
        task,
        task.table,
        folder,
        *SETTINGS,
        f"budget.iterations={MARKS[-1]}",
        f"seed={seed}",
        f"learn_from={learn_from}",
    )
    metric = json.loads(ratchet("status", folder, "--json"))["metric"]
    losses = [json.loads(line)["metrics"][metric] for line in ratchet("results", folder).splitlines()]
    shutil.rmtree(folder)
    return [task.regret(min(losses[:mark])) for mark in MARKS]


def measure(tasks: list[Task], kind: str, seeds: range, root: Path) -> None:
    def source(task: Task, seed: int) -> Path:
        return root / f"{task.table.stem}-{kind}-{seed // SEEDS_FOR_EACH_SOURCE}"

    def run(task: Task, seed: int) -> list[float]:
        others = random.Random(f"{task.table.stem} {seed}").sample(
            [t for t in tasks if t is not task], SOURCES
        )
        sources = [] if kind == "none" else [source(other, seed) for other in others]
        return regrets(task, sources, seed, root / f"{task.table.stem}-run-{seed}")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        wanted = {source(task, seed): task for task in tasks for seed in seeds if kind != "none"}
        list(pool.map(lambda folder: make_source(wanted[folder], kind, folder), wanted))
        runs = [list(pool.map(run, [task] * len(seeds), seeds)) for task in tasks]
    by_mark = [[statistics.mean(run[mark] for run in own) for own in runs] for mark in range(len(MARKS))]
    cells = [f"{statistics.mean(means):.3f} ({statistics.geometric_mean(means):.3f})" for means in by_mark]
    print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def time_start(task: Task, root: Path) -> None:
    """One large source stands for ten, since a folder is read anew under each of its names."""
    large = root / "large"
    simulate(task, task.table, large, SETTINGS[1], "search=random", "num_samples=10000")
    for copy in range(10):
        (root / f"large-{copy}").symlink_to(large)
    seconds = []
    for count in (0, 10):
        sources = [str(root / f"large-{copy}") for copy in range(count)]
        began = time.monotonic()
        simulate(
            task,
            task.table,
            root / f"start-{count}",
            *SETTINGS,
            "num_samples=4",
            f"learn_from={json.dumps(sources)}",
        )
        seconds.append(time.monotonic() - began)
    print(f"Ten sources of 10,000 trials add {seconds[1] - seconds[0]:.1f} s to the start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="+", type=Path, help="at least four TASK.csv, each beside its TASK.yaml"
    )
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=KINDS)
    options = parser.parse_args()
    tasks = [Task(table.resolve()) for table in options.tables]
    print("The mean regret over tasks, and in brackets the geometric mean.")
    print(f"| sources | {' | '.join(map(str, MARKS))} |")
    with tempfile.TemporaryDirectory() as root:
        for kind in options.kinds:
            measure(tasks, kind, range(options.first_seed, options.first_seed + options.seeds), Path(root))
        time_start(tasks[0], Path(root))


if __name__ == "__main__":
    main()

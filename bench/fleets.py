"""What a deadline costs on a mixed fleet, beside spot only, steady only and the best plan with hindsight.

Every figure but the last comes from `ratchet simulate --cluster`. docs/fleets.md has the method.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATCHET = os.environ.get("RATCHET", str(Path(__file__).resolve().parents[1] / "build/bin/ratchet"))
WORKERS = 4
CHANGE_OVER = 180
PRICES = {"spot": 0.3, "steady": 1.0}
FLEETS = {"mixed": ["spot", "steady"], "spot": ["spot"], "steady": ["steady"]}


@dataclass(frozen=True)
class Task:
    deadline: float
    trials: int
    iterations: int

    @property
    def work(self) -> float:
        """The seconds of training on each worker."""
        return self.deadline * 2 / 3


def simulate(task: Task, fleet: str, availability: float, seed: int) -> dict[str, Any]:
    """Returns simulation.json."""
    types = {name: {"cpu": 1, "spot": name == "spot", "price": PRICES[name]} for name in FLEETS[fleet]}
    space = {"x": {"type": "float", "low": 0, "high": 1}}
    settings = {"metric": "loss", "mode": "min", "space": space, "search": "random", "scheduler": "fifo"}
    rows = [["x", *range(1, task.iterations + 1)]]
    rows += [[row / task.trials] + [row] * task.iterations for row in range(task.trials)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fleet.yaml").write_text(
            json.dumps({"provider": "local", "max_workers": WORKERS, "worker_types": types})
        )
        (folder / "tune.yaml").write_text(
            json.dumps(settings | {"num_samples": task.trials, "seed": seed, "deadline": f"{task.deadline}s"})
        )
        (folder / "curves.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        words = f"""simulate tune.yaml --curves curves.csv --cluster fleet.yaml --dir run
            --step-time {task.work * WORKERS / task.trials / task.iterations}s --restart-delay {CHANGE_OVER}s
            --spot-availability {availability} --outage {task.deadline / 5}s"""
        subprocess.run([RATCHET, *words.split()], cwd=folder, check=True, capture_output=True)
        outcome: dict[str, Any] = json.loads((folder / "run/simulation.json").read_text())
        return outcome


def cost_of_plan(task: Task, plan: list[tuple[str, float]]) -> float:
    """Each part of `plan` is a type, or "" for none, and a length. Time to spare comes off the dearest."""
    stretches = [
        (PRICES[name], sum(length for _, length in parts))
        for name, parts in itertools.groupby(plan, lambda part: part[0])
        if name
    ]
    left, cost = task.work, 0.0
    for price, length in sorted(stretches):
        trained = min(left, max(0.0, length - CHANGE_OVER))
        left -= trained
        cost += price * (trained + CHANGE_OVER)
    return cost * WORKERS / 3600 if left < 1e-6 else float("inf")


def cost_with_hindsight(task: Task, outages: list[dict[str, float]]) -> float:
    """Tries every choice of type for each time with and without spot capacity. It loses no step."""
    edges = [0.0, *(min(outage[end], task.deadline) for outage in outages for end in ("from", "to"))]
    choices = [
        [(name, end - start) for name in (["", "steady"] if index % 2 else ["", "spot", "steady"])]
        for index, (start, end) in enumerate(itertools.pairwise([*edges, task.deadline]))
        if end > start
    ]
    return min(cost_of_plan(task, list(plan)) for plan in itertools.product(*choices))


def measure(task: Task, availability: float, seeds: range) -> list[str]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        mixed, spot = (
            list(pool.map(lambda seed: simulate(task, fleet, availability, seed), seeds))
            for fleet in ("mixed", "spot")
        )
    steady = simulate(task, "steady", availability, seeds[0])["cost"]
    best = statistics.mean(cost_with_hindsight(task, run["outages"]["spot"]) for run in mixed)
    cells = [f"{availability:.0%}"]
    for runs in (mixed, spot):
        cells.append(f"{sum(run['seconds'] <= task.deadline for run in runs)} of {len(runs)}")
        cells.append(f"{statistics.mean(run['cost'] for run in runs) / steady:.3f}")
    return [*cells, f"{best / steady:.3f}", f"{statistics.mean(run['cost'] for run in mixed) / best:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=12, help="the deadline")
    parser.add_argument("--trials", type=int, default=32)
    parser.add_argument("--iterations", type=int, default=60, help="of each trial")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--availability", type=float, nargs="+", default=[0.2, 0.4, 0.6, 0.8, 0.9])
    given = parser.parse_args()
    task = Task(given.hours * 3600, given.trials, given.iterations)
    print("Costs are means, as shares of what steady workers alone cost. Those meet every deadline.\n")
    print("| spot capacity | in time | cost | spot only: in time | cost | with hindsight | ratio |")
    print("| ---: " * 7 + "|")
    for availability in given.availability:
        seeds = range(given.first_seed, given.first_seed + given.seeds)
        print("|", " | ".join(measure(task, availability, seeds)), "|", flush=True)


if __name__ == "__main__":
    main()

"""Runs the workloads of bench/peers/ray_tune.py on Ratchet and, given the peers' Python, on Ray Tune too."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import MIB, Run, children, experiment, family, proc_field

FAULT_AT = 12  # the fault comes as this iteration starts: two results after the newest checkpoint
Figures = dict[str, float]


def workload(trials: int, steps: int, every: int = 0, **config: Any) -> AbstractContextManager[Run]:
    checkpoint = {"every": every or "never", "keep": 2}
    return experiment(config, num_samples=trials, stop={"training_iteration": steps}, checkpoint=checkpoint)


def rate(trials: int, steps: int, every: int = 0) -> Figures:
    with workload(trials, steps, every) as run:
        run.start()
        run.wait()
        lines = run.ledger()
        if len(lines) != trials * steps:
            raise RuntimeError(f"{len(lines)} steps were run, not {trials * steps}")
        return {"steps_per_second": (len(lines) - 1) / (lines[-1].at - lines[0].at)}


def startup() -> Figures:
    with workload(1, 1) as run:
        run.start()
        run.wait()
        return {"seconds_to_first_step": run.ledger()[0].at - run.started_at}


def memory() -> Figures:
    """Ratchet's processes end with the run, so they are caught in a longer one, after 6,000 steps."""
    with workload(2, 1_000_000, step_seconds=0.0001) as run:
        head = run.start()
        run.wait_until(lambda: len(run.ledger()) >= 6000, interval=0.1)
        kib = sum(proc_field(pid, "smaps_rollup", "Pss") for pid in family(head))
        run.interrupt()
        return {"memory_mib": kib / 1024}


def large_checkpoints() -> Figures:
    with workload(1, 12, 1, checkpoint_bytes=100 * MIB, step_seconds=1.0) as run:
        run.start()
        run.wait()
        steps = run.ledger()
        period = (steps[-1].at - steps[0].at) / (len(steps) - 1)
        saves = [end.at - begin.at for begin, end in zip(run.ledger("saving"), run.ledger("saved"))]
        return {
            "steps_per_second": 1 / period,
            "percent_beyond_save": 100 * (period - 1 - statistics.mean(saves[:-1])),
        }


def recovery(fault: str) -> Figures:
    with workload(1, 30, 3, step_seconds=0.1) as run:
        head = run.start("--workers", "2")
        run.wait_until(lambda: len(run.ledger()) >= FAULT_AT)
        runner = run.ledger()[-1].pid
        node = next(family(worker) for worker in children(head) if runner in children(worker))
        at = time.monotonic()
        for victim in [runner] if fault == "trial" else node:
            try:
                os.kill(victim, signal.SIGSTOP if fault == "freeze" else signal.SIGKILL)
            except ProcessLookupError:
                pass  # its guardian was quicker
        run.wait()
        history = [result["iteration"] for result in run.ask("results")]
        return {
            "recovery_seconds": next(entry.at for entry in run.ledger() if entry.pid != runner) - at,
            "iterations_missing_or_doubled": len(set(range(1, 31)) - set(history))
            + len(history)
            - len(set(history)),
        }


@dataclass(frozen=True)
class Row:
    title: str
    measure: Callable[[], Figures]
    ray_workload: str
    figure: str
    repeats: int = 9


ROWS = {
    "startup": Row("command to first step, s", startup, "startup", "seconds_to_first_step"),
    "steps": Row("no-op steps a second", lambda: rate(2, 3000), "steps", "steps_per_second"),
    "checkpointed-steps": Row(
        "the same, saving 1 KiB", lambda: rate(2, 500, 1), "checkpointed-steps", "steps_per_second"
    ),
    "trials": Row("one-step trials a second", lambda: rate(300, 1), "trials", "steps_per_second"),
    "kill-trial": Row(
        "killed trial to next step, s", lambda: recovery("trial"), "kill-trial", "recovery_seconds", 3
    ),
    "kill-node": Row(
        "killed node to next step, s", lambda: recovery("node"), "kill-node", "recovery_seconds", 5
    ),
    "memory": Row("all processes, MiB", memory, "steps", "memory_mib", 3),
    "large-checkpoints": Row(
        "1 s steps a second, saving 100 MiB", large_checkpoints, "large-checkpoints", "steps_per_second", 1
    ),
    "freeze-node": Row(
        "frozen node to next step, s", lambda: recovery("freeze"), "freeze-node", "recovery_seconds", 1
    ),
}


def run_ray(python: str, name: str) -> Figures:
    script = Path(__file__).parents[1] / "peers/run-ray"
    ran = subprocess.run([script, name], env=os.environ | {"PYTHON": python}, capture_output=True, text=True)
    lines = [line for line in ran.stdout.splitlines() if line.startswith('{"workload"')]
    if not lines:
        raise RuntimeError(f"Ray did not finish `{name}`:\n{ran.stderr[-2000:]}")
    found = json.loads(lines[-1])
    figures = {key: value for key, value in found.items() if isinstance(value, (int, float))}
    if "iterations_recorded_twice" in found:
        wrong = found["iterations_missing_from_history"] + found["iterations_recorded_twice"]
        figures["iterations_missing_or_doubled"] = len(wrong)
    return figures


def median(runs: list[Figures], figure: str) -> float:
    return statistics.median(run[figure] for run in runs)


def show(title: str, ours: str, ray: str = "", ratio: str = "") -> None:
    print(f"{title:<40}{ours:>12}{ray:>12}{ratio:>14}", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"of {', '.join(ROWS)}; by default all but the last, which takes Ray minutes"
    )
    parser.add_argument(
        "--peers", metavar="PYTHON", default=os.environ.get("PEERS_PYTHON"), help="a Python that has Ray"
    )
    parser.add_argument("--ray-repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ROWS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")

    show("median", "Ratchet", "Ray Tune", "times better")
    rays: dict[str, list[Figures]] = {}
    for name in arguments.names or list(ROWS)[:-1]:
        row = ROWS[name]
        ours = [row.measure() for _ in range(row.repeats)]
        if arguments.peers and row.ray_workload not in rays:
            repeats = min(row.repeats, arguments.ray_repeats)
            rays[row.ray_workload] = [run_ray(arguments.peers, row.ray_workload) for _ in range(repeats)]
        mine = median(ours, row.figure)
        if ray := rays.get(row.ray_workload):
            theirs = median(ray, row.figure)
            ratio = mine / theirs if row.figure == "steps_per_second" else theirs / mine
            show(row.title, number(mine), number(theirs), number(ratio))
        else:
            show(row.title, number(mine))
        for extra in sorted(set(ours[0]) - {row.figure}):
            of_ray = number(median(ray, extra)) if ray and extra in ray[0] else ""
            show("  " + extra.replace("_", " "), number(median(ours, extra)), of_ray)


if __name__ == "__main__":
    main()

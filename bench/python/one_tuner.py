"""Runs one Python function under one tuner, and prints its figures as JSON. side_by_side.py starts it."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

STARTED = time.monotonic()  # before any tuner is imported
SLOTS = 2

Function = Callable[[dict[str, Any]], dict[str, float]]


def function_for(ledger: Path) -> Function:
    def objective(config: dict[str, Any]) -> dict[str, float]:
        with ledger.open("a") as file:
            print(time.monotonic(), file=file)
        return {"loss": (config["x"] - 2) ** 2}

    return objective


def with_ratchet(objective: Function, trials: int) -> None:
    import ratchet

    space = {"x": ratchet.Float(-10, 10)}
    ratchet.tune(
        objective,
        space,
        metric="loss",
        mode="min",
        num_samples=trials,
        search="random",
        workers=SLOTS,
        quiet=True,
    )


def with_ray(objective: Function, trials: int) -> None:
    import ray
    from ray import tune

    ray.init(num_cpus=SLOTS, include_dashboard=False)
    space = {"x": tune.uniform(-10, 10)}
    tune.run(
        objective, config=space, num_samples=trials, reuse_actors=True, storage_path=os.getcwd(), verbose=0
    )


def with_optuna(objective: Function, trials: int, storage: str | None = None) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(), storage=storage)
    study.optimize(lambda trial: objective({"x": trial.suggest_float("x", -10, 10)})["loss"], n_trials=trials)


TUNERS: dict[str, Callable[[Function, int], None]] = {
    "ratchet": with_ratchet,
    "ray": with_ray,
    "optuna": with_optuna,
    "optuna-sqlite": lambda objective, trials: with_optuna(objective, trials, "sqlite:///study.db"),
}


def measure(tuner: str, trials: int, folder: Path) -> dict[str, float]:
    (folder / "project").mkdir()
    os.chdir(folder / "project")
    TUNERS[tuner](function_for(folder / "ledger"), trials)
    ended = time.monotonic()
    steps = sorted(map(float, (folder / "ledger").read_text().split()))
    if len(steps) != trials:
        raise RuntimeError(f"{len(steps)} trials were run, not {trials}")
    return {
        "seconds to the first step": steps[0] - STARTED,
        "one-step trials a second": (trials - 1) / (steps[-1] - steps[0]),
        "seconds in all": ended - STARTED,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ratchet-bench-") as scratch:
        print("figures:", json.dumps(measure(sys.argv[1], int(sys.argv[2]), Path(scratch))), flush=True)
    os._exit(0)  # the namespace ends Ray's processes

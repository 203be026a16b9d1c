"""Trains small networks on Fashion-MNIST, and writes their learning curves as tables to search on."""

import argparse
import csv
import gzip
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from network import ITERATIONS, Matrix, Network, Recipe, softmax

DATA = Path("/usr/share/datasets/fashion-mnist")
HELD_OUT = 1000
DIVERGED = 1e6

Domain = dict[str, Any]


def linear(low: float, high: float) -> Domain:
    return {"type": "int" if isinstance(low, int) else "float", "low": low, "high": high}


def log(low: float, high: float) -> Domain:
    return linear(low, high) | {"log": True}


def choice(*values: str) -> Domain:
    return {"type": "choice", "values": list(values)}


@dataclass
class Task:
    metric: str
    space: dict[str, Domain]
    fixed: dict[str, Any] = field(default_factory=dict)
    examples: int = 20000


TASKS = {
    "sgd": Task(
        "loss",
        {
            "lr": log(1e-4, 3.0),
            "one_minus_momentum": log(0.01, 1.0),
            "weight_decay": log(1e-7, 0.1),
            "batch": log(16, 256),
            "layers": linear(1, 3),
            "width": log(8, 128),
        },
    ),
    "adam": Task(
        "accuracy",
        {
            "lr": log(1e-6, 1.0),
            "one_minus_momentum": log(1e-3, 1.0),
            "one_minus_beta2": log(1e-5, 0.5),
            "epsilon": log(1e-10, 10.0),
            "weight_decay": log(1e-7, 1.0),
            "dropout": linear(0.0, 0.8),
            "init_scale": log(0.1, 5.0),
            "activation": choice("relu", "tanh"),
        },
        {"optimiser": "adam"},
    ),
    "deep": Task(
        "accuracy",
        {"lr": log(1e-4, 10.0), "tenth_from": linear(5, 50), "one_minus_momentum": log(0.02, 1.0)},
        {"layers": 6, "width": 24, "init_scale": 0.5},
    ),
    "scarce": Task(
        "loss",
        {
            "lr": log(1e-5, 0.1),
            "weight_decay": log(1e-6, 0.1),
            "dropout": linear(0.0, 0.8),
            "input_noise": linear(0.0, 1.5),
            "width": log(8, 128),
        },
        {"optimiser": "adam"},
        examples=200,
    ),
    "autoencoder": Task(
        "loss",
        {
            "optimiser": choice("sgd", "adam"),
            "lr": log(1e-5, 0.3),
            "activation": choice("relu", "tanh"),
            "layers": linear(1, 4),
            "batch": log(16, 256),
            "init_scale": log(0.1, 3.0),
        },
        {"rebuilds": True, "width": 16},
    ),
    "cosine": Task(
        "accuracy",
        {
            "lr": log(1e-3, 3.0),
            "weight_decay": log(1e-6, 0.03),
            "batch": log(16, 256),
            "dropout": linear(0.0, 0.6),
        },
        {"cosine": True},
    ),
    # No design is chosen on those that follow, so that they can judge it.
    "unseen-tanh": Task(
        "loss",
        {
            "lr": log(1e-3, 3.0),
            "init_scale": log(0.1, 4.0),
            "layers": linear(1, 4),
            "tenth_from": linear(5, 50),
        },
        {"activation": "tanh", "width": 24},
        examples=5000,
    ),
    "unseen-noisy": Task(
        "accuracy",
        {
            "lr": log(1e-5, 0.3),
            "input_noise": linear(0.0, 1.0),
            "batch": log(16, 256),
            "width": log(8, 64),
            "activation": choice("relu", "tanh"),
        },
        {"optimiser": "adam", "cosine": True},
        examples=2000,
    ),
}


def read_data() -> tuple[Matrix, Matrix]:
    """Images of 7 by 7 pixels, standardised, and their classes, one-hot."""
    pixels = np.frombuffer(gzip.open(DATA / "train-images-idx3-ubyte.gz").read(), np.uint8, offset=16)
    labels = np.frombuffer(gzip.open(DATA / "train-labels-idx1-ubyte.gz").read(), np.uint8, offset=8)
    images = pixels.reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4), dtype=np.float32).reshape(-1, 49)
    return (images - images.mean(axis=0)) / images.std(), np.eye(10, dtype=np.float32)[labels]


def draw(domain: Domain, random: np.random.Generator) -> object:
    if domain["type"] == "choice":
        return str(random.choice(domain["values"]))
    low, high = domain["low"], domain["high"] + (domain["type"] == "int")
    share = random.random()
    value = low * (high / low) ** share if domain.get("log") else low + share * (high - low)
    return int(value) if domain["type"] == "int" else value


def curve(task: Task, recipe: Recipe, x: Matrix, classes: Matrix, random: np.random.Generator) -> list[float]:
    targets = x if recipe.rebuilds else classes
    truth = targets[-HELD_OUT:]
    network = Network(recipe, x.shape[1], targets.shape[1], random)
    values = []
    for outputs in network.train(x[: task.examples], targets[: task.examples], x[-HELD_OUT:]):
        if task.metric == "accuracy":
            value = np.mean(outputs.argmax(axis=1) == truth.argmax(axis=1))
        elif recipe.rebuilds:
            value = np.mean((outputs - truth) ** 2)
        else:
            value = -np.mean(np.log(softmax(outputs)[truth > 0] + 1e-12))
        values.append(round(min(float(value), DIVERGED), 4) if math.isfinite(value) else DIVERGED)
    return values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="*", help="by default all")
    parser.add_argument("--rows", type=int, default=800)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    np.seterr(all="ignore")  # some configs diverge
    x, classes = read_data()
    for seed, (name, task) in enumerate(TASKS.items()):
        if arguments.tasks and name not in arguments.tasks:
            continue
        random = np.random.default_rng(seed)
        about = {
            "metric": task.metric,
            "mode": "min" if task.metric == "loss" else "max",
            "space": task.space,
        }
        (arguments.folder / f"{name}.yaml").write_text(yaml.safe_dump(about, sort_keys=False))
        with (arguments.folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*task.space, *range(1, ITERATIONS + 1)])
            for _ in range(arguments.rows):
                config: dict[str, Any] = {key: draw(domain, random) for key, domain in task.space.items()}
                recipe = Recipe(**config, **task.fixed)
                writer.writerow([*config.values(), *curve(task, recipe, x, classes, random)])


if __name__ == "__main__":
    main()

"""Measures how busy many real slots are kept with steps of a second, and how good a config they find."""

import argparse
from typing import Any

from runs import experiment

PROMOTE = {"type": "asha", "variant": "promote", "reduction_factor": 3}
TUNERS: dict[str, dict[str, Any]] = {
    "auto": {"search": "bayes", "scheduler": "auto"},
    "promote": {"search": "bayes", "scheduler": PROMOTE},
    "sobol": {"search": "sobol", "scheduler": {"type": "asha", "reduction_factor": 3}},
}
LENGTH = 20


def measure(tuner: str, slots: int, seconds: int) -> str:
    """The loss is a bowl in eight dimensions, plus a term that falls with the iteration."""
    space: dict[str, Any] = {f"x{i}": {"type": "float", "low": -1, "high": 2} for i in range(8)}
    with experiment(
        space | {"step_seconds": 1.0, "learns": True},
        metric="loss",
        mode="min",
        stop={"training_iteration": LENGTH},
        budget={"time": seconds},
        resources={"cpu": 0.001},
        max_concurrent=slots,
        **TUNERS[tuner],
    ) as run:
        run.start()
        run.wait()
        steps = run.ledger()
        began, ended = steps[0].at, run.started_at + seconds
        busy = sum(max(0.0, min(1.0, ended - step.at)) for step in steps) / (slots * (ended - began))
        trials = len({step.trial for step in steps})
        return (
            f"| `{tuner}` | {slots} | {busy:.1%} | {trials} | {run.ask('best')['value'] - 1 / LENGTH:.3g} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuners", nargs="+", choices=TUNERS, default=list(TUNERS))
    parser.add_argument("--slots", type=int, nargs="+", default=[256, 1024])
    parser.add_argument("--seconds", type=int, default=45)
    given = parser.parse_args()
    print("| tuner | slots | busy | trials | regret |\n| --- | ---: | ---: | ---: | ---: |")
    for slots in given.slots:
        for tuner in given.tuners:
            print(measure(tuner, slots, given.seconds), flush=True)


if __name__ == "__main__":
    main()

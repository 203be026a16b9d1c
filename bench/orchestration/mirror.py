"""Measures what a mirror costs, how far it is behind, and how soon a large experiment goes on from it."""

import argparse
import secrets
import shutil
import subprocess
import time

from runs import MIB, RATCHET, Run, experiment, peak_mib

SLOTS = 16
TRIALS = 10_000
STEPS = 100
UNIT = {"type": "float", "low": 0, "high": 1}


def place_for(run: Run, url: str | None) -> str:
    return f"{url}/{secrets.token_hex(4)}" if url else str(run.dir.with_name("mirror"))


def lag_of(run: Run) -> float:
    command = [RATCHET, "status", str(run.dir), "--format", "prometheus"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith("ratchet_mirror_lag")), 0)


def steady(url: str | None, is_mirrored: bool, seconds: int) -> tuple[float, float]:
    """Returns the steps a second, and the longest lag."""
    with experiment(
        {"x": UNIT, "step_seconds": 0.1, "checkpoint_bytes": MIB, "state_differs": True},
        stop={"training_iteration": STEPS},
        budget={"time": seconds},
        checkpoint={"every": 1},
        resources={"cpu": 0.01},
        max_concurrent=SLOTS,
    ) as run:
        run.start(*(["--mirror", place_for(run, url)] if is_mirrored else []))
        lag = 0.0
        while run.running():
            lag = max(lag, lag_of(run))
            time.sleep(0.5)
        run.wait()
        steps = run.ledger()
        return len(steps) / (steps[-1].at - steps[0].at), lag


def restore(url: str | None) -> str:
    with experiment(
        {"x": UNIT, "checkpoint_bytes": 100_000, "state_differs": True},
        num_samples=TRIALS,
        stop={"training_iteration": STEPS},
        checkpoint={"every": STEPS},
        score="last",
    ) as run:
        flags = "--mirror", place_for(run, url)
        head, peak = run.start(*flags), 0.0
        while run.running():
            peak = max(peak, peak_mib(head))
            time.sleep(0.1)
        run.wait()
        shutil.rmtree(run.dir)
        run.ledger_file.write_text("")
        run.start(*flags, "--set", f"num_samples={TRIALS + 1}")
        run.wait()
        first, whole = run.ledger()[0].at - run.started_at, time.monotonic() - run.started_at
        return (
            f"first step after {first:.1f} s, whole after {whole:.1f} s; the first head took {peak:.0f} MiB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["steady", "restore"], help="steady, restore or both")
    parser.add_argument(
        "--url", help="under which to put the mirrors, which stay; by default a temporary folder"
    )
    parser.add_argument("--seconds", type=int, default=30)
    given = parser.parse_args()
    if "steady" in given.parts:
        (plain, _), (mirrored, lag) = (steady(given.url, on, given.seconds) for on in (False, True))
        print(
            f"steps a second: {plain:.1f} without, {mirrored:.1f} with ({mirrored / plain - 1:+.1%}); "
            f"longest lag {lag:.1f} s",
            flush=True,
        )
    if "restore" in given.parts:
        print(f"{TRIALS:,} trials and {TRIALS * STEPS:,} results: {restore(given.url)}")


if __name__ == "__main__":
    main()

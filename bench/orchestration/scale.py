"""Shows how Ratchet holds up under many trials, results and workers, and a very large checkpoint."""

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runs import MIB, Entry, Run, children, cpu_seconds, experiment, family, peak_mib, proc_field

NO_SAVES = {"every": "never"}
UNIT = {"type": "float", "low": 0, "high": 1}


def show(title: str, text: str) -> None:
    print(f"{title:<28}{text}", flush=True)


def timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def longest_gap_ms(entries: list[Entry]) -> float:
    return 1000 * max(later.at - earlier.at for earlier, later in zip(entries, entries[1:]))


def run_out(run: Run, *flags: str) -> tuple[float, float]:
    """Returns the seconds that the run took, and the head's peak memory in MiB."""
    head = run.start(*flags)
    peak = 0.0
    while run.running():
        peak = max(peak, peak_mib(head))
        time.sleep(0.01)
    run.wait()
    return time.monotonic() - run.started_at, peak


def growth(title: str, trials: int, steps: int) -> None:
    settings: dict[str, Any] = {
        "num_samples": trials,
        "stop": {"training_iteration": steps},
        "checkpoint": NO_SAVES,
    }
    with experiment({"x": UNIT, "ledger": ""}, **settings) as run:
        seconds, peak = run_out(run)
        best = timed(lambda: run.ask("best"))
        more = ["--set", f"num_samples={trials + 1}", "--set", "stop.training_iteration=1"]
        resume, resumed_peak = run_out(run, *more)
        each = 1e6 * seconds / (trials * steps)
        show(
            title,
            f"{each:.1f} µs each; head {max(peak, resumed_peak):.0f} MiB; "
            f"resumed and one more trial run in {resume:.2f} s; best in {1000 * best:.0f} ms",
        )


def trials() -> None:
    growth("10,000 trials", 10_000, 1)
    growth("100,000 trials", 100_000, 1)


def results() -> None:
    growth("1 million results", 100, 10_000)
    growth("10 million results", 100, 100_000)


def copy_with_fsync(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    with target.open("rb") as file:
        os.fsync(file.fileno())


def huge_checkpoint() -> None:
    mib = 4096
    config = {"checkpoint_bytes": mib * MIB, "bystander": 1, "step_seconds": 1.0, "steps": 1}
    with experiment(config, num_samples=2, checkpoint={"every": 1}, worker_timeout="2s") as run:
        head = run.start("--workers", "2")
        published = run.dir / "trials/0/checkpoints/1/state"
        done = run.wait_until(published.exists, interval=0.02)
        saved = run.ledger("saved")[0].at
        ends = f"head {peak_mib(head):.0f} MiB, worker {max(map(peak_mib, children(head))):.0f} MiB"
        run.interrupt()
        beside = [entry for entry in run.ledger() if entry.trial == 1 and saved < entry.at < done]
        lost = sum(trial["preemptions"] for trial in run.ask("status")["trials"])
        plain = timed(lambda: copy_with_fsync(published, run.dir / "copy"))
        show(
            "4 GiB checkpoint",
            f"{mib / (done - saved):.0f} MiB/s to durable; "
            f"a plain copy with fsync {mib / plain:.0f} MiB/s; {ends}",
        )
        show(
            "  meanwhile",
            f"a trial saving every 10 ms ran {len(beside)} steps, "
            f"{longest_gap_ms(beside):.0f} ms apart at most; {lost} workers lost",
        )


def unchanged_files() -> None:
    """A worker reads a checkpoint once to hash it, and once more if it has to send it."""
    for changes in (True, False):
        config = {"checkpoint_bytes": 32 * MIB, "state_changes": changes, "step_seconds": 0.3}
        with experiment(config, checkpoint={"every": 1}, stop={"training_iteration": 11}) as run:
            head = run.start("--workers", "1")
            run.wait_until(lambda: (run.dir / "trials/0/checkpoints/10").exists())
            reads = proc_field(children(head)[0], "io", "rchar") / (32 * MIB)
            run.wait()
            show("10 saves, " + ("changed" if changes else "unchanged"), f"{reads - 10:.0f} were sent")


def many_workers() -> None:
    workers, steps = 200, 20
    with experiment(
        {"step_seconds": 0.5},
        num_samples=workers,
        stop={"training_iteration": steps},
        checkpoint={"every": 1},
    ) as run:
        head = run.start("--workers", str(workers))
        run.wait_until(lambda: len({entry.trial for entry in run.ledger()}) == workers, interval=0.2)
        began, used = time.monotonic(), cpu_seconds(head)
        time.sleep(3)
        load, peak = (cpu_seconds(head) - used) / (time.monotonic() - began), peak_mib(head)
        run.wait()
        lines = run.ledger()
        first_steps = max(entry.at for entry in lines if entry.iteration == 1) - run.started_at
        show(
            "200 worker processes",
            f"all stepping after {first_steps:.1f} s; at 400 saved steps a second the head takes "
            f"{100 * load:.0f}% of a core and {peak:.0f} MiB; {len(lines) - workers * steps} steps repeated",
        )


def slow_model() -> None:
    """The bystander waits for the head at each step, while the searcher fits one model after another."""
    config = {f"x{i}": UNIT for i in range(30)} | {
        "bystander": 0,
        "steps": 1,
        "ledger_of_bystander_only": True,
    }
    with experiment(config, search="bayes", num_samples=100_000, checkpoint={"every": 1}) as run:
        run.start("--workers", "2")
        time.sleep(15)
        before = len(run.ask("status")["trials"])
        began = time.monotonic()
        time.sleep(5)
        fit = 1000 * (time.monotonic() - began) / max(len(run.ask("status")["trials"]) - before, 1)
        steps = [entry for entry in run.ledger() if entry.at > began]
        at = time.monotonic()
        os.kill(steps[-1].pid, signal.SIGKILL)
        run.wait_until(lambda: run.ledger()[-1].pid != steps[-1].pid)
        restored = next(entry.at for entry in run.ledger() if entry.pid != steps[-1].pid) - at
        run.interrupt()
        show(
            "a model always fitting",
            f"{fit:.0f} ms a suggestion; a trial saving every 10 ms had its steps "
            f"{longest_gap_ms(steps):.0f} ms apart at most, and was restored in {1000 * restored:.0f} ms",
        )


def script_output() -> None:
    """A script prints each line by itself, and one line in a thousand is a result."""
    for lines in (100_000, 1_000_000):
        code = f"for n in range({lines}): print(f'batch {{n}} loss=0.5' if n % 1000 else f'score={{n}}')"
        command = f"python3 -c {shlex.quote(code)}"
        alone = timed(lambda: subprocess.run(f"PYTHONUNBUFFERED=1 {command} | cat >/dev/null", shell=True))
        with experiment({}, trainable=None, command=command, metrics={"score": r"score=(\d+)"}) as run:
            head = run.start("--workers", "1")
            peak = 0.0
            while run.running():
                with contextlib.suppress(OSError):  # a process may end while it is looked at
                    peak = max(peak, *map(peak_mib, family(head)))
                time.sleep(0.05)
            run.wait()
            seconds = time.monotonic() - run.started_at
            show(
                f"{lines:,} lines of output",
                f"{1e6 * seconds / lines:.1f} µs each, and {1e6 * alone / lines:.1f} µs into `cat`; "
                f"{run.ask('status')['trials'][0]['iteration']} results; no process above {peak:.0f} MiB",
            )


IMPROVER = """
import time, ratchet
class Improver(ratchet.Trainable):
    def setup(self, config): self.x = config["x"]
    def step(self): time.sleep(0.02); return {"score": -self.x - 1 / (self.iteration() + 1)}
    def save(self, dir): time.sleep(0.02); (dir / "state").touch()
    def load(self, dir): pass
ratchet.serve(Improver)
"""


def improving() -> None:
    """Every trial improves at every step, and a save takes as long as a step."""
    for count in (4, 20, 100):
        settings: dict[str, Any] = {"num_samples": count, "seed": 1, "stop": {"training_iteration": 50}}
        with experiment({"x": UNIT}, trainable=["python3", "improver.py"], **settings) as run:
            run.file.with_name("improver.py").write_text(IMPROVER)
            run_out(run, "--workers", "4")
            share = run.ask("status")["cost"]["save_share"]
            show(f"{count} improving trials", f"{100 * share:.1f}% of the time spent saving")


def idle() -> None:
    with experiment({"step_seconds": 7.0}, stop={"training_iteration": 1}) as run:
        head = run.start()
        run.wait_until(run.ledger)
        time.sleep(1)
        both = [head, *children(head)]
        before = [cpu_seconds(pid) for pid in both]
        seconds = timed(lambda: time.sleep(5))
        loads = [100 * (cpu_seconds(pid) - used) / seconds for pid, used in zip(both, before)]
        run.wait()
        show("idle", f"head {loads[0]:.2f}% of a core, worker {loads[1]:.2f}%")


def hardware() -> None:
    """What the machine allows, whatever the tuner."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        with path.open("wb", buffering=0) as file:

            def append() -> None:
                file.write(bytes(4096))
                os.fsync(file.fileno())

            sync = statistics.median(timed(append) for _ in range(200))

        def save() -> None:
            path.unlink()
            path.write_bytes(bytes(1024))

        small = statistics.median(timed(save) for _ in range(2000))
    start = statistics.median(
        timed(lambda: os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)) for _ in range(100)
    )
    show(
        "this machine",
        f"a synced write {1e6 * sync:.0f} µs; replacing a 1 KiB file {1e6 * small:.0f} µs; "
        f"starting a process {1e6 * start:.0f} µs",
    )


CASES = {
    case.__name__: case
    for case in (
        hardware,
        trials,
        results,
        huge_checkpoint,
        unchanged_files,
        many_workers,
        slow_model,
        script_output,
        improving,
        idle,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    names = parser.parse_args().names
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in names or CASES:
        CASES[name]()


if __name__ == "__main__":
    main()

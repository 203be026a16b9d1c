"""The test's side of probe.cpp: cues that steer it, and its ledger of what it really did.

Its parameters, all optional: `x` (the loss is (x - 0.3)^2 + 1 / iteration), `step_ms`, `checkpoint_bytes`,
and `bad`, an action for each step of a trial whose `x` is over `bad_above`.

The actions of a cue, which are taken in order at the start of a step, in the middle of a save, or at the end
of setup or load:

    once               removes the cue
    hold               waits until the cue is removed
    await_notice       waits until should_yield(), or until the cue is removed
    yield              leaves the step unfinished, and counts that in the metric `yields`
    report NAME VALUE  sets a metric
    omit_loss          leaves the objective out
    chatter MEGABYTES  prints that much
    spawn              leaves a child and a grandchild that only SIGKILL ends
    throw, infeasible, exit, segfault, hang
"""

import collections
import json

from processes import wait_for


def states(seed, count):
    """The metric `state` of an undisturbed trial's first `count` results."""
    values = []
    for _ in range(count):
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        values.append(seed >> 12)
    return values


class Cue:
    def __init__(self, probe, path):
        self.probe = probe
        self.path = path
        self.start = len(probe.ledger())

    def takers(self):
        """The ledger's entry for each runner and trial that has come to this cue."""
        entries = self.probe.ledger()[self.start :]
        return list({(e["pid"], e["trial"]): e for e in entries if e.get("cue") == str(self.path)}.values())

    def reached(self, count=1):
        """Waits until `count` have come, and returns the last one's entry."""
        what = f"{count} to reach {self.path.parent.name} {self.path.name}"
        return wait_for(lambda: self.takers()[count - 1 :], what)[0]

    def remove(self):
        self.path.unlink(missing_ok=True)


class Fence:
    """Keeps every trial from running past a step. Only a notice lets it take one more."""

    def __init__(self, probe, steps):
        self.cues = [probe.cue("await_notice", step=step) for step in range(1, steps + 1)]

    def allow(self, step):
        for cue in self.cues[:step]:
            cue.remove()

    def remove(self):
        self.allow(len(self.cues))


class Probe:
    def __init__(self, folder):
        self.folder = folder
        for hook in ("setup", "load", "step", "save"):
            (folder / "cues" / hook).mkdir(parents=True)
        (folder / "ledger").touch()
        self.entries = []
        self.bytes_read = 0

    def cue(self, *actions, step="any", trial="any", hook="step"):
        """`step` is the iteration that is being run, saved or loaded."""
        cue = Cue(self, self.folder / "cues" / hook / f"{trial}.{step}")
        draft = self.folder / "draft"
        draft.write_text("".join(f"{action}\n" for action in actions))
        draft.rename(cue.path)
        return cue

    def ledger(self, event=None, trial=None):
        """Entries in order. Events are setup, load, step, save, cue and child."""
        with open(self.folder / "ledger", "rb") as file:
            file.seek(self.bytes_read)
            news = file.read()
        news = news[: news.rfind(b"\n") + 1]
        self.bytes_read += len(news)
        self.entries += map(json.loads, news.splitlines())
        return [e for e in self.entries if event in (None, e["event"]) and trial in (None, e["trial"])]

    def steps(self, trial):
        """The iterations that were run to their end, repeats included."""
        return [entry["iteration"] for entry in self.ledger("step", trial)]

    def wait_for_step(self, iteration, trial=0):
        wait_for(lambda: iteration in self.steps(trial), f"step {iteration} of trial {trial}")

    def setbacks(self, trial):
        """For each attempt after the first, how many finished steps it had to go back."""
        setbacks = []
        reached = None
        for entry in self.ledger(trial=trial):
            if entry["event"] == "setup" and reached is not None:
                setbacks.append(reached - entry["iteration"])
            if entry["event"] in ("setup", "step"):
                reached = entry["iteration"]
        return setbacks

    def violations(self, status, results):
        """Holds the histories against the ledger, for One history, Same answer and Whole checkpoints."""
        found = [f"load() saw a damaged folder: {e}" for e in self.ledger("load") if not e["whole"]]
        steps = {entry["mark"]: entry for entry in self.ledger("step")}
        trials = {trial["id"]: trial for trial in status["trials"]}
        histories = collections.defaultdict(list)
        for result in results:
            histories[result["trial"]].append(result)

        for number, trial in trials.items():
            history = histories[number]
            iterations = [result["iteration"] for result in history]
            if iterations != list(range(1, trial["iteration"] + 1)):
                found.append(f"trial {number} is at {trial['iteration']}, but its history has {iterations}")
                continue
            marks = [int(result["metrics"]["mark"]) for result in history]
            for iteration, previous, mark in zip(iterations, [0] + marks, marks):
                step = steps.get(mark, {})
                if (step.get("iteration"), step.get("previous")) != (iteration, previous):
                    found.append(
                        f"result {iteration} of trial {number} is not from the run of the one before"
                    )
            founder = steps[marks[0]]["trial"] if marks and marks[0] in steps else number  # of a clone's line
            if [r["metrics"]["state"] for r in history] != states(trials[founder]["seed"], len(history)):
                found.append(f"trial {number} did not report the values of an undisturbed run")
        return found

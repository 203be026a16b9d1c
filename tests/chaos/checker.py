"""Holds what a head reported during a run against the promises, and against the probe's ledger."""

import dataclasses
import itertools

ENDED = ("completed", "early_stopped")


@dataclasses.dataclass
class Sighting:
    """What `status` said when the ledger had `position` entries."""

    status: dict
    position: int
    head_killed: bool = False


def remembers(earlier, later):
    """Resumes, and The head may die too: nothing that was once stored is taken back."""
    for before, after in itertools.zip_longest(earlier["trials"], later["trials"]):
        if before is None:
            return
        name = f"trial {before['id']}"
        if after is None or (before["config"], before["seed"]) != (after["config"], after["seed"]):
            yield f"{name} was forgotten"
            continue
        if before["state"] in ENDED and before != after:
            yield f"{name} changed after its end"
        saved = before["checkpoint_iteration"] or 0
        starts = [attempt["from_iteration"] for attempt in after["attempts"][len(before["attempts"]) :]]
        if min([after["checkpoint_iteration"] or 0, *starts]) < saved:
            yield f"{name} went back behind its checkpoint at {saved}"


def endings(status):
    """Preemption is not failure, and Loses little after a notice."""
    for trial in status["trials"]:
        name = f"trial {trial['id']}"
        if trial["failures"] or trial["state"] not in (*ENDED, "paused"):
            yield f"{name} is {trial['state']}, with {trial['failures']} failures: {trial['error']}"
        if trial["checkpoint_iteration"] != trial["iteration"]:
            yield f"{name} ended without its last checkpoint"
        for attempt, following in itertools.pairwise(trial["attempts"]):
            if attempt["end"] in ("failed", "cancelled") and "data set is missing" not in (
                attempt["cause"] or ""
            ):
                yield f"an attempt of {name} ended as {attempt['end']}: {attempt['cause']}"
            if attempt["end"] == "notice" and following["from_iteration"] != attempt["to_iteration"]:
                yield f"{name} lost steps to a notice at {attempt['to_iteration']}"


def wasted_steps(ledger, results, sightings):
    """For each start of a trial, its steps that did not survive; but for those that a head's death cost."""
    survivors = {int(result["metrics"]["mark"]) for result in results}
    deaths = [sighting for sighting in sightings if sighting.head_killed]

    def died_with_head(position, step):
        return any(
            position < death.position
            and step["iteration"] > (death.status["trials"][step["trial"]]["checkpoint_iteration"] or 0)
            for death in deaths
            if step["trial"] < len(death.status["trials"])
        )

    starts = []
    current = {}
    for position, entry in enumerate(ledger):
        if entry["event"] == "setup":
            current[entry["pid"]] = []
            starts.append(current[entry["pid"]])
        elif entry["event"] == "step" and entry["mark"] not in survivors:
            if not died_with_head(position, entry):
                current[entry["pid"]].append(entry)
    return starts


def violations(probe, sightings, results, every):
    """The last sighting is of the finished experiment."""
    status = sightings[-1].status
    found = probe.violations(status, results) + list(endings(status))
    for earlier, later in itertools.pairwise(sightings):
        found += remembers(earlier.status, later.status)
    for steps in wasted_steps(probe.ledger(), results, sightings):
        if len(steps) > 2 * every:
            found.append(
                f"trial {steps[0]['trial']} repeated {len(steps)} steps from {steps[0]['iteration']}"
            )
    return found

"""Random faults on a cluster of namespaces. CHAOS_FAULTS and CHAOS_SEED choose the run.

A fifth of them strike a head that has a mirror.
"""

import collections
import copy
import os
import random
import sys

import checker
from cluster import WORKER_TIMEOUT, Cluster, Storm
from harness import X, Case, main
from mirror_storm import MirrorStorm

FAULTS = int(os.environ.get("CHAOS_FAULTS", 40))
SEED = int(os.environ.get("CHAOS_SEED", 1))
FAULTS_PER_EXPERIMENT = 40
SCHEDULERS = [
    {"type": "fifo"},
    {"type": "asha", "grace_period": 10, "reduction_factor": 2},
    {"type": "asha", "grace_period": 10, "reduction_factor": 2, "variant": "promote"},
]


class Chaos(Case):
    """One experiment."""

    def __init__(self, name="test_the_promises_hold_in_a_storm", seed=SEED, faults=FAULTS):
        super().__init__(name)
        self.seed = seed
        self.faults = faults

    def __str__(self):
        return f"{self.faults} faults with the seed {self.seed}"

    def test_the_promises_hold_in_a_storm(self):
        draws = random.Random(self.seed)
        every = draws.choice([1, 3])
        self.write(
            steps=40,
            trainable="./probe",
            files=["probe"],
            space=X | {"step_ms": 60, "checkpoint_bytes": {"type": "choice", "values": [64, 70000, 600000]}},
            seed=self.seed,
            num_samples=100000,
            search=draws.choice(["random", "tpe"]),
            scheduler=draws.choice(SCHEDULERS),
            checkpoint={"every": every, "keep": draws.choice([1, 2])},
            max_failures=0,
            worker_timeout=f"{WORKER_TIMEOUT}s",
        )
        cluster = Cluster(self)
        cluster.start()
        storm = Storm(cluster, draws)
        left = self.faults
        storm.abate()
        cluster.endure_sickness(draws.choice(cluster.nodes))
        storm.abate()
        while left > 0:
            for fault in (storm.deal() + storm.deal())[:left]:
                storm.strike(fault)
                left -= 1
            storm.abate()
        cluster.finish()

        results = self.results()
        self.assertEqual(checker.violations(self.probe, cluster.sightings, results, every), [])
        self.assert_the_checker_can_fail(cluster.sightings, results, every)
        trials = cluster.sightings[-1].status["trials"]
        revisions = {trial["revision"] for trial in trials}
        self.assertEqual(max(revisions) > 0, cluster.revision > 0)
        self.assertLessEqual(max(revisions), cluster.revision)
        ends = collections.Counter(attempt["end"] for trial in trials for attempt in trial["attempts"])
        repeated = len(self.probe.ledger("step")) - len(results)
        print(f"{len(results)} results, {repeated} steps repeated, attempts: {dict(ends)}", file=sys.stderr)

    def assert_the_checker_can_fail(self, sightings, results, every):
        def complaints(seen=sightings, kept=results):
            return "\n".join(checker.violations(self.probe, seen, kept, every))

        self.assertIn("its history has", complaints(kept=results + results[-1:]))
        self.assertIn("repeated", complaints(seen=sightings[-1:], kept=[]))
        boastful = copy.deepcopy(sightings[-1])
        boastful.status["trials"][0]["checkpoint_iteration"] += 1
        self.assertIn("went back", complaints(seen=[boastful, sightings[-1]]))


def load_tests(loader, tests, pattern):
    """Experiment N has the seed CHAOS_SEED + N, so one that fails can be run alone."""
    suite = loader.suiteClass()
    for number, done in enumerate(range(0, FAULTS, FAULTS_PER_EXPERIMENT)):
        faults = min(FAULTS_PER_EXPERIMENT, FAULTS - done)
        suite.addTest(Chaos(seed=SEED + number, faults=faults - faults // 5))
        suite.addTest(MirrorStorm(seed=SEED + number, faults=faults // 5))
    return suite


if __name__ == "__main__":
    main()

"""A head and its workers on hosts of their own, and the faults that can befall them.

The hosts share no folder that Ratchet uses: `files` carries the trainable. Only the probe's ledger is common.
"""

import dataclasses
import json
import shutil
import signal
import time

from checker import Sighting
from harness import PROBE
from hosts import Host, assert_no_orphans, connect
from processes import descendants, send, wait_for, wait_until_gone

NODES = 3
WORKER_TIMEOUT = 1
# Seconds, and their weights. In the longest, a worker gives its connection up and makes a new one.
DURATIONS = (0, 0.3, WORKER_TIMEOUT, 2.5, 20), (25, 25, 25, 24, 1)


@dataclasses.dataclass
class Node:
    host: Host
    process: object = None

    def family(self):
        return [self.process.pid, *descendants(self.process.pid)]


class Cluster:
    """Each fault is a generator: it strikes when it is started, and heals when it is resumed."""

    def __init__(self, case):
        self.case = case
        self.sightings = []
        self.revision = 0
        self.head = Node(Host(case, "head"))
        self.nodes = [Node(Host(case, f"node{number}")) for number in range(NODES)]
        connect(self.head.host, [node.host for node in self.nodes])
        shutil.copy(PROBE, case.file.parent / "probe")
        self.disk = case.root / "disk"
        for node in self.nodes:
            for path in (case.file.parent, case.dir, self.disk):
                node.host.own_disk(path)

    def start(self):
        self.start_head()
        join = self.case.dir / "join.json"
        wait_for(join.exists, "join.json")
        for node in self.nodes:
            shutil.copy(join, node.host.path(self.disk))
            self.start_worker(node)

    def start_head(self, *words):
        host = self.head.host
        self.head.process = self.case.start_head(
            "--listen", f"{host.address}:0", "--keep-results", *words, workers=0, prefix=host.prefix
        )

    def start_worker(self, node, **options):
        words = "worker", "--join", self.disk / "join.json", "--cpus", 2, "--scratch", self.disk
        node.process = self.case.start(*words, prefix=node.host.prefix, **options)

    def look(self, head_killed=False):
        status = json.loads(
            self.case.ratchet("status", self.case.dir, "--json", prefix=self.head.host.prefix).out
        )
        self.sightings.append(Sighting(status, len(self.case.probe.ledger()), head_killed))

    def finish(self):
        """Has a last head start no more trials, and run the rest to their ends."""
        self.head.process.kill()
        self.look(head_killed=True)
        self.start_head("--set", f"num_samples={len(self.sightings[-1].status['trials'])}")
        self.head.process.wait(0)
        self.look()
        for node in self.nodes:
            node.process.kill()
        assert_no_orphans()

    def endure_sickness(self, node):
        """The node loses its data set until it is set aside. It takes sound nodes to show that, so no other
        fault strikes meanwhile."""
        node.process.kill()
        self.start_worker(node, env={"PROBE_SICK": "1"})
        self.head.process.says("is set aside")
        node.process.kill()
        self.start_worker(node)

    def worker_is_killed(self, node):
        family = node.family()
        node.process.kill()
        wait_until_gone(family)
        yield
        self.start_worker(node)

    def node_vanishes(self, node):
        """The head hears no goodbye, not even from the node's kernel."""
        self.head.host.stop_hearing(node.host)
        send(node.family(), signal.SIGKILL)
        yield
        node.process.wait(-signal.SIGKILL)
        self.head.host.hear(node.host)
        self.start_worker(node)

    def notice(self, node):
        """As from a cloud: every process is told, and the machine goes whether or not they are done."""
        send(node.family(), signal.SIGTERM)
        yield
        node.process.kill()
        self.case.assertIn(node.process.status, (0, -signal.SIGTERM, -signal.SIGKILL))
        self.start_worker(node)

    def freeze(self, node):
        family = node.family()
        send(family, signal.SIGSTOP)
        yield
        send(family, signal.SIGCONT)

    def partition(self, node):
        self.head.host.stop_hearing(node.host)
        node.host.stop_hearing(self.head.host)
        yield
        self.head.host.hear(node.host)
        node.host.hear(self.head.host)

    def node_goes_deaf(self, node):
        node.host.stop_hearing(self.head.host)
        yield
        node.host.hear(self.head.host)

    def head_freezes(self, head):
        yield from self.freeze(head)

    def head_is_killed(self, head):
        head.process.kill()
        self.look(head_killed=True)
        yield
        self.start_head()

    def head_restarts_with_new_code(self, head):
        program = self.case.file.parent / "probe"
        with open(shutil.copy(program, program.with_name("rebuilt")), "ab") as rebuilt:
            rebuilt.write(b"\0")
        program.with_name("rebuilt").replace(program)
        self.revision += 1
        yield from self.head_is_killed(head)


class Storm:
    """Strikes a cluster with overlapping faults. A seed fixes the draws, but not how processes interleave."""

    def __init__(self, cluster, random):
        self.cluster = cluster
        self.random = random
        self.struck = []  # each is a node, its fault, and when that heals

    def deal(self):
        """Every kind of fault once, in a random order."""
        cluster = self.cluster
        faults = [cluster.worker_is_killed, cluster.node_vanishes, cluster.notice, cluster.freeze]
        faults += [cluster.partition, cluster.node_goes_deaf, cluster.head_freezes, cluster.head_is_killed]
        faults += [cluster.head_restarts_with_new_code]
        return self.random.sample(faults, len(faults))

    def strike(self, fault):
        cluster = self.cluster
        node = cluster.head if fault.__name__.startswith("head") else self.random.choice(cluster.nodes)
        time.sleep(self.random.uniform(0, 0.8))
        self.heal(lambda other, heals_at: other is node or heals_at <= time.monotonic())
        assert node.process.status is None, f"{node.process.argv} ended unasked:\n{node.process.err[-3000:]}"
        course = fault(node)
        next(course)
        seconds = self.random.choices(*DURATIONS)[0] * self.random.uniform(0.8, 1.2)
        self.struck.append((node, course, time.monotonic() + seconds))

    def heal(self, is_due):
        for entry in list(self.struck):
            node, course, heals_at = entry
            if is_due(node, heals_at):
                self.struck.remove(entry)
                next(course, None)

    def abate(self):
        """Lets each fault run its course, and waits until trials move again."""
        for _, _, due_at in sorted(self.struck, key=lambda entry: entry[2]):
            time.sleep(max(0, due_at - time.monotonic()))
            self.heal(lambda _, heals_at: heals_at <= due_at)
        probe = self.cluster.case.probe
        steps = len(probe.ledger("step"))
        wait_for(lambda: len(probe.ledger("step")) > steps + 40, "the trials to go on")
        self.cluster.look()

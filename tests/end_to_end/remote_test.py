"""Workers that join over TCP, on loopback."""

import json
import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

from harness import PROBE, X, Case, ends, main
from processes import descendants, wait_for
from servers import Relay


class Joining(Case):
    def test_workers_join_at_any_time_and_leave_with_the_head(self):
        self.write(num_samples=3, space=X)
        cue = self.probe.cue("hold", step=3)
        head = self.listen(workers=1)
        workers = []
        for count in (1, 2):
            cue.reached(count)
            workers.append(self.start_worker())
        cue.reached(3)
        self.assertLess({w.pid for w in workers}, {worker["pid"] for worker in self.status()["workers"]})
        cue.remove()
        for command in [head] + workers:
            command.wait()
        self.assert_completed(3, 6)
        self.assert_no_orphans()

    def send_files(self, **options):
        """A trial moves from one worker to another, and each runs its own copy of the program."""
        project = self.file.parent
        shutil.copy(PROBE, project / "train")
        (project / "data/deep").mkdir(parents=True)
        (project / "data/deep/table.bin").write_bytes(os.urandom(2_000_000))
        (project / "private.txt").write_text("not listed")
        self.write(trainable="./train", files=["train", "data/"], space={"checkpoint_bytes": 1_200_000})
        cue = self.probe.cue("hold", step=4)
        head = self.listen()
        join = shutil.copy(self.dir / "join.json", self.root)
        for turn in (1, 2):
            worker = self.start_worker(join=join, **options)
            cue.reached(turn)
            copy = Path(self.probe.ledger("setup")[-1]["cwd"])
            self.assertIn(worker.scratch, copy.parents)
            self.assertEqual(sorted(path.name for path in copy.iterdir()), ["data", "train"])
            self.assertEqual(*((folder / "data/deep/table.bin").read_bytes() for folder in (copy, project)))
            if turn == 1:
                self.wait_for_trial(checkpoint_iteration=3)
                worker.kill()
        cue.remove()
        head.wait()
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])
        self.assertIn(worker.scratch, Path(self.probe.ledger("load")[0]["dir"]).parents)

    def test_files_are_sent_and_the_trial_runs_in_the_copy(self):
        self.send_files()

    def test_fault_head_and_workers_share_no_file_system(self):
        unshare = ["unshare", "--map-root-user", "--mount"]
        if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode != 0:
            self.skipTest("needs a mount namespace")
        hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
        self.send_files(prefix=[*unshare, "sh", "-c", hide, "sh", self.dir, self.file.parent])

    def test_fault_all_workers_die_and_one_joins_much_later(self):
        self.write(num_samples=2, max_failures=0)
        cue = self.probe.cue("hold", step=4)
        head = self.listen()
        workers = [self.start_worker(), self.start_worker()]
        for trial in range(2):
            self.wait_for_trial(trial, checkpoint_iteration=3)
        for worker in workers:
            worker.kill()
        status = self.wait_for_status(lambda s: s["waiting"] and not s["workers"], "a reason to wait")
        self.assertIn("wait for a worker", status["waiting"])
        self.assertEqual([trial["state"] for trial in status["trials"]], ["pending"] * 2)
        head.says("wait for a worker")
        cue.remove()
        self.start_worker()
        head.wait()
        self.assert_completed(2, 6)
        self.assertEqual([self.probe.steps(trial) for trial in range(2)], [[1, 2, 3, 4, 5, 6]] * 2)

    def test_fault_a_step_takes_far_longer_than_worker_timeout(self):
        self.write(1, worker_timeout="3s", space={"step_ms": 9000})
        head = self.listen()
        self.start_worker()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 1)["trials"][0]), ["finished"])

    def test_a_head_that_was_stopped_does_not_blame_its_workers(self):
        self.write(worker_timeout="3s")
        cue = self.probe.cue("hold", step=3)
        head = self.listen()
        self.start_worker()
        cue.reached()
        head.signal(signal.SIGSTOP)
        time.sleep(4)  # the length of the fault, and no wait for anything
        head.signal(signal.SIGCONT)
        cue.remove()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["finished"])

    def test_kill_random_node_reaches_a_remote_worker(self):
        self.write()
        cues = [self.probe.cue("await_notice", step=step) for step in (2, 4)]
        head = self.listen()
        for cue, flags, status in zip(cues, ([], ["--hard"]), (0, -signal.SIGKILL)):
            worker = self.start_worker()
            cue.reached()
            self.ratchet("kill-random-node", self.dir, *flags)
            worker.wait(status)
            cue.remove()
        self.start_worker()
        head.wait()
        self.assertEqual(
            ends(self.assert_completed(1, 6)["trials"][0]), ["notice", "worker_lost", "finished"]
        )


class RestartedHeads(Case):
    def attach_again(self, checkpoint_bytes):
        self.write(20, space={"checkpoint_bytes": checkpoint_bytes}, checkpoint={"every": 3})
        cues = {step: self.probe.cue("hold", step=step) for step in (4, 13)}
        head = self.listen()
        address = json.loads((self.dir / "join.json").read_text())["address"]
        worker = self.start_worker(join=shutil.copy(self.dir / "join.json", self.root))
        for step, cue in cues.items():
            self.wait_for_trial(checkpoint_iteration=step - 1)
            head.kill()
            cue.remove()
            self.probe.wait_for_step(step + 2)  # its next save
            head = self.listen()
        head.wait()
        worker.wait()
        self.assertEqual(ends(self.assert_completed(1, 20)["trials"][0]), ["finished"])
        self.assertEqual(self.probe.steps(0), list(range(1, 21)))
        self.assertEqual(json.loads((self.dir / "join.json").read_text())["address"], address)

    def test_the_head_may_die_too_and_its_workers_attach_again(self):
        self.attach_again(100)

    def test_the_head_may_die_too_and_its_workers_attach_again_with_large_checkpoints(self):
        self.attach_again(1_200_000)

    def test_loses_little_on_a_notice_while_the_head_is_dead(self):
        self.write(space={"checkpoint_bytes": 1_200_000}, checkpoint={"every": 100})
        cue = self.probe.cue("await_notice", step=4)
        head = self.listen()
        worker = self.start_worker()
        self.wait_for_trial(iteration=3)
        head.kill()
        worker.signal(signal.SIGTERM)
        wait_for(lambda: self.probe.ledger("save"), "the save")
        cue.remove()
        head = self.listen(workers=1)
        worker.wait()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["notice", "finished"])
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_files_are_cached_by_content_across_trials_and_heads(self):
        size = 3_000_000
        (self.file.parent / "large.bin").write_bytes(os.urandom(size))
        (self.file.parent / "small.txt").write_text("old")
        self.write(num_samples=4, files=["large.bin", "small.txt"])
        cues = [self.probe.cue("await_notice", trial=trial, step=2) for trial in (1, 3)]
        head = self.listen()
        relay = Relay(self.dir / "join.json", self.root / "join.json")
        self.addCleanup(relay.close)
        self.start_worker(join=relay.join)
        cues[0].reached()
        self.interrupt(head)
        head.wait(130)
        (self.file.parent / "small.txt").write_text("new")
        head = self.listen()
        cues[1].reached()
        self.assertEqual(Path(self.probe.ledger("setup")[-1]["cwd"], "small.txt").read_text(), "new")
        cues[1].remove()
        head.wait()
        self.assert_completed(4, 6)
        self.assertEqual(len(relay.traffic) // size, 1)

    def test_a_restarted_head_moves_the_trial_of_a_worker_that_stays_away(self):
        self.write(worker_timeout="3s")
        cue = self.probe.cue("hold", step=4)
        head = self.listen()
        worker = self.start_worker()
        self.wait_for_trial(checkpoint_iteration=3)
        head.kill()
        worker.kill()
        self.assert_no_orphans()
        cue.remove()
        self.listen(workers=1).wait()
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_a_worker_outlasts_ctrl_c_at_the_head_and_serves_the_next_run(self):
        self.write(checkpoint={"every": 100})
        cue = self.probe.cue("await_notice", step=4)
        head = self.listen()
        self.start_worker()
        cue.reached()
        self.interrupt(head)
        head.wait(130)
        self.listen().wait()
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_no_orphans_when_a_worker_gives_up_on_its_head(self):
        self.write()
        cue = self.probe.cue("spawn", "hold", step=2)
        head = self.listen()
        worker = self.start_worker("--head-timeout", "5s")
        cue.reached()
        head.kill()
        self.assertIn("no head has answered", worker.wait(1).err)
        self.assert_no_orphans()


def sockets_of(pids, table):
    """The rows of /proc/net/TABLE for the sockets that these processes hold."""
    links = set()
    for descriptor in (path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()):
        links.add(os.path.basename(os.path.realpath(descriptor)))
    path = Path("/proc/net", table)
    rows = [line.split() for line in path.read_text().splitlines()[1:]] if path.exists() else []
    return [row for row in rows if f"socket:[{row[6 if table == 'unix' else 9]}]" in links]


class ClosedByDefault(Case):
    def test_closed_by_default_without_listen(self):
        self.write()
        cue = self.probe.cue("hold", step=2)
        self.start_head()
        cue.reached()
        for table in ("tcp", "tcp6", "udp", "udp6"):
            self.assertEqual(sockets_of(descendants(), table), [])
        paths = {row[7] for row in sockets_of(descendants(), "unix") if row[7:]}
        self.assertTrue(paths)
        for path in paths:
            self.assertEqual(stat.S_IMODE(Path(path).parent.stat().st_mode), 0o700)
        self.assertEqual(stat.S_IMODE((self.dir / "join.json").stat().st_mode), 0o600)

    def test_closed_by_default_on_all_but_the_address_given(self):
        self.write()
        head = self.listen()
        self.assertEqual([row[1].partition(":")[0] for row in sockets_of([head.pid], "tcp")], ["0100007F"])
        self.assertEqual(sockets_of([head.pid], "tcp6"), [])

    def test_closed_by_default_to_a_worker_with_a_wrong_key(self):
        self.write()
        stranger = self.listen()
        keys = json.loads((self.dir / "join.json").read_text())
        stranger.kill()
        self.dir = self.root / "other"
        head = self.listen()
        join = json.loads((self.dir / "join.json").read_text())
        for wrong in (["client_public_key", "client_secret_key"], ["head_public_key"]):
            (self.root / "wrong.json").write_text(json.dumps(join | {name: keys[name] for name in wrong}))
            worker = self.start_worker(join=self.root / "wrong.json").wait(1)
            self.assertRegex(worker.err, "key; use the join.json that this head wrote")
        self.assertEqual((self.status()["workers"], self.probe.ledger()), ([], []))
        self.start_worker()
        head.wait()
        self.assert_completed(1, 6)

    def test_closed_by_default_to_whoever_sees_the_traffic(self):
        self.write(space={"motto": "a confidential parameter"})
        head = self.listen()
        relay = Relay(self.dir / "join.json", self.root / "join.json")
        self.addCleanup(relay.close)
        self.start_worker(join=relay.join)
        head.wait()
        self.assert_completed(1, 6)
        wait_for(lambda: b"CURVE" in relay.traffic, "the handshake")
        for plain in (b"confidential", b"step 1 of trial 0", b"weights", b"loss"):
            self.assertNotIn(plain, bytes(relay.traffic))


if __name__ == "__main__":
    main()

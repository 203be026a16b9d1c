"""Small file systems that really fill up, under the head and under a worker."""

import errno

from harness import Case, ends, main
from hosts import Host, assert_no_orphans

STEPS = 8


class FullDisks(Case):
    def setUp(self):
        super().setUp()
        self.host = Host(self, "node")
        self.disk = self.root / "disk"
        self.host.own_disk(self.disk, "16m")
        self.ballast = self.host.path(self.disk / "ballast")

    def fill(self, leave=0):
        with open(self.ballast, "ab", buffering=0) as file, self.assertRaises(OSError) as refusal:
            while True:
                file.write(bytes(1 << 20))
        self.assertEqual(refusal.exception.errno, errno.ENOSPC)
        with open(self.ballast, "ab") as file:
            file.truncate(file.tell() - leave)

    def start(self, *words, **options):
        return super().start(*words, **({"prefix": self.host.prefix} | options))

    def hold_a_trial(self, checkpoint_bytes):
        self.write(steps=STEPS, space={"checkpoint_bytes": checkpoint_bytes}, max_failures=0)
        return self.probe.cue("hold", step=4)

    def check_head(self, checkpoint_bytes, leave):
        self.dir = self.disk / "experiment"
        held = self.hold_a_trial(checkpoint_bytes)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.fill(leave)
        held.remove()
        self.assertRegex(head.wait(1).err, "No space left on device|disk is full")
        assert_no_orphans()
        self.assertEqual(self.status()["state"], "interrupted")

        self.fill()
        self.assertRegex(self.run_head(expect=1).err, "No space left on device|disk is full")
        self.ballast.unlink()
        self.run_head()
        trial = self.assert_completed(1, STEPS)["trials"][0]
        self.assertEqual(trial["failures"], 0)
        self.assertGreaterEqual(trial["attempts"][-1]["from_iteration"], 3)

    def test_the_head_exits_1_and_resumes_when_no_block_is_left(self):
        self.check_head(64, leave=0)

    def test_the_head_exits_1_and_resumes_when_a_checkpoint_does_not_fit(self):
        self.check_head(2_000_000, leave=1 << 20)

    def start_cramped_worker(self):
        return self.start("worker", "--join", self.dir / "join.json", "--cpus", 1, "--scratch", self.disk)

    def assert_waits_for_room(self, head):
        status = self.wait_for_status(lambda status: "room" in (status["waiting"] or ""), "the full disk")
        self.assertEqual(status["trials"][0]["failures"], 0)
        head.says("has a full disk")
        return self.wait_for_trial(state="pending")

    def check_worker(self, checkpoint_bytes, leave):
        held = self.hold_a_trial(checkpoint_bytes)
        head = self.listen()
        worker = self.start_cramped_worker()
        self.wait_for_trial(checkpoint_iteration=3)
        self.fill(leave)
        held.remove()
        self.assert_waits_for_room(head)
        self.ballast.unlink()
        head.wait()
        worker.wait()
        trial = self.assert_completed(1, STEPS)["trials"][0]
        self.assertEqual(
            (ends(trial), trial["failures"], trial["preemptions"]), (["paused", "finished"], 0, 0)
        )

    def test_a_worker_hands_back_and_works_again_when_no_block_was_left(self):
        self.check_worker(64, leave=0)

    def test_a_worker_hands_back_and_works_again_when_a_checkpoint_did_not_fit(self):
        self.check_worker(2_000_000, leave=1 << 20)

    def test_a_worker_without_room_for_a_restore_takes_no_trials_and_another_does(self):
        held = self.hold_a_trial(2_000_000)
        head = self.listen()
        first = self.start_worker()
        self.wait_for_trial(checkpoint_iteration=3)
        first.kill()
        held.remove()
        self.fill(leave=1 << 20)
        self.start_cramped_worker()
        self.assert_waits_for_room(head)
        self.start_worker()
        head.wait()
        self.assertEqual(
            ends(self.assert_completed(1, STEPS)["trials"][0]), ["worker_lost", "paused", "finished"]
        )

    def test_a_worker_without_room_for_the_files_takes_no_trials_until_it_has(self):
        (self.file.parent / "data").write_bytes(bytes(4 << 20))
        self.write(steps=STEPS, files=["data"], max_failures=0)
        head = self.listen()
        self.fill(leave=1 << 20)
        self.start_cramped_worker()
        self.assert_waits_for_room(head)
        self.ballast.unlink()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, STEPS)["trials"][0]), ["paused", "finished"])


if __name__ == "__main__":
    main()

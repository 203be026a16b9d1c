"""Each write, sync and rename of the head goes wrong in turn: as an error, and as the head's sudden death."""

import fnmatch
import posixpath
import signal
import tempfile

from faulty_disk import LARGE, SMALL, DiskCase
from harness import main

# The calls, and the stride through each kind. SQLite writes a frame's header and its page in turn, so an
# odd stride meets both.
CHECKPOINT_CALLS = {"write ./staging/*": 1, "sync ./?*": 1, "rename ./[st]*": 1, "mkdir ./staging/*": 1}
OTHER_CALLS = {
    "write ./experiment.db*": 9,
    "write ./[!se]*": 1,
    "write ./experiment.yaml*": 1,
    "datasync *": 1,
    "sync .": 1,
    "truncate *": 1,
    "rename ./[!st]*": 1,
    "mkdir .": 1,
    "mkdir ./staging": 1,
    "mkdir ./trials*": 1,
}


def durable(calls):
    """The checkpoint folders that were written, synced, renamed, and then had their parents synced."""
    unsynced = set()  # files with new bytes
    unlisted = set()  # files and folders that are new in a parent which has not been synced since
    renamed = set()
    for verb, path, *more in map(str.split, calls):
        if verb == "write":
            unsynced.add(path)
            unlisted.add(path)
        elif verb == "mkdir" and path != ".":
            unlisted.add(path)
        elif verb == "sync":
            unsynced.discard(path)
            unlisted = {name for name in unlisted if posixpath.dirname(name) != path}
        elif verb == "rename":
            renamed.discard(path)
            unlisted.add(more[0])
            if not any(name.startswith(f"{path}/") for name in unsynced | unlisted):
                renamed.add(more[0])
    return {name for name in renamed if not any(f"{name}/".startswith(f"{new}/") for new in unlisted)}


def is_housekeeping(calls, failed):
    """SQLite passes over a failure to sync its folder, and one to copy a log that is already safe."""
    if failed == "datasync .":
        return True
    if failed == "write ./head.lock":  # after the owner's name, those are only signs of life
        return failed in calls[: calls.index(f"fault {failed}")]
    last_write = max(at for at, call in enumerate(calls) if call.endswith("write ./experiment.db-wal"))
    since = calls[last_write : calls.index(f"fault {failed}")]
    return "experiment.db" in failed and "datasync ./experiment.db-wal" in since


class FailingCalls(DiskCase):
    def check(self, patterns, effect):
        for head, calls, failed in self.each_fault(patterns, effect):
            with self.subTest(failed):
                if effect == "death":
                    self.assertEqual(head.status, -signal.SIGKILL)
                else:
                    self.assert_reported(head, calls, failed)
                stored = self.assert_opens(head)
                folders = {f"./trials/{trial}/checkpoints/{iteration}" for trial, iteration in stored}
                self.assertLessEqual(folders, durable(calls))
                self.assert_finishes(stored)

    def assert_reported(self, head, calls, failed):
        if head.status == 0 and is_housekeeping(calls, failed):
            return
        self.assertEqual(head.status, 2 if failed == "mkdir ." else 1, head.err)  # that one is a bad --dir
        self.assertIn("Input/output error", head.err)
        self.assertIn(str(self.dir), head.err.rpartition("ratchet: ")[2])

    def test_errors_with_small_checkpoints(self):
        self.write_experiment(SMALL)
        self.check(CHECKPOINT_CALLS | OTHER_CALLS, "error")

    def test_errors_with_large_checkpoints(self):
        self.write_experiment(LARGE)
        self.check(CHECKPOINT_CALLS, "error")

    def test_deaths_with_small_checkpoints(self):
        self.write_experiment(SMALL)
        self.check(CHECKPOINT_CALLS | OTHER_CALLS, "death")

    def test_deaths_with_large_checkpoints(self):
        self.write_experiment(LARGE)
        self.check(CHECKPOINT_CALLS, "death")

    def test_the_patterns_cover_every_call(self):
        self.write_experiment(LARGE)
        _, calls = self.run_on_faulty_disk()
        patterns = CHECKPOINT_CALLS | OTHER_CALLS
        self.assertEqual([c for c in calls if not any(fnmatch.fnmatch(c, p) for p in patterns)], [])

    def test_the_order_of_publishing_is_checked_for_each_sync(self):
        self.write_experiment(LARGE)
        _, calls = self.run_on_faulty_disk()
        last = {"./trials/1/checkpoints/3"}
        self.assertLessEqual(last, durable(calls))
        for sync in (
            "*/weights",
            "*/model",
            "./staging/in-" + "?" * 16,
            "*/checkpoints",
            "./trials/1",
            "./trials",
        ):
            without = [call for call in calls if not fnmatch.fnmatch(call, f"sync {sync}")]
            self.assertFalse(last <= durable(without), sync)


if __name__ == "__main__":
    tempfile.tempdir = "/dev/shm"  # hundreds of runs, whose syncs need only be seen
    main()

"""Checkpoints are whole, and only the wanted ones stay."""

import json
import os
import shutil
import signal
from pathlib import Path

from harness import X, Case, ends, main
from processes import matching, send, wait_for, wait_until_gone
from servers import Relay

SMALL = 100  # travels with the results
LARGE = 3_000_000  # is streamed in chunks


def flip_a_bit(folder):
    weights = folder / "model/weights"
    data = bytearray(weights.read_bytes())
    data[len(data) // 2] ^= 1
    weights.write_bytes(data)


def cut_short(folder):
    os.truncate(folder / "model/weights", 10)


def lose_a_file(folder):
    (folder / "state").unlink()


def make_unreadable(folder):
    (folder / "state").unlink()
    (folder / "state").mkdir()


class Damage(Case):
    def resume_after(self, harms, size):
        """Stops at iteration 4, harms the checkpoints that `harms` has iterations for, and runs again."""
        self.write(space={"checkpoint_bytes": size}, checkpoint={"every": 2, "keep": 2}, max_failures=0)
        cue = self.probe.cue("hold", step=3)
        last = self.probe.cue("hold", step=5)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=2)
        cue.remove()
        self.wait_for_trial(checkpoint_iteration=4)
        head.kill()
        self.assert_no_orphans()
        last.remove()
        for iteration, harm in harms.items():
            harm(self.dir / f"trials/0/checkpoints/{iteration}")
        head = self.run_head()
        self.assert_completed(1, 6)
        for iteration in harms:
            self.assertIn(f"damaged checkpoint at iteration {iteration}", head.err)
        return [load["iteration"] for load in self.probe.ledger("load")]

    def test_whole_checkpoints_when_a_bit_of_a_small_one_flips(self):
        self.assertEqual(self.resume_after({4: flip_a_bit}, SMALL), [2])

    def test_whole_checkpoints_when_a_bit_of_a_large_one_flips(self):
        self.assertEqual(self.resume_after({4: flip_a_bit}, LARGE), [2])

    def test_whole_checkpoints_when_a_file_is_cut_short(self):
        self.assertEqual(self.resume_after({4: cut_short}, LARGE), [2])

    def test_whole_checkpoints_when_a_folder_is_gone(self):
        self.assertEqual(self.resume_after({4: shutil.rmtree}, SMALL), [2])

    def test_whole_checkpoints_when_none_is_intact(self):
        self.assertEqual(self.resume_after({4: lose_a_file, 2: flip_a_bit}, SMALL), [])

    def test_whole_checkpoints_when_a_file_cannot_be_read(self):
        self.assertEqual(self.resume_after({4: make_unreadable}, LARGE), [2])

    def test_whole_checkpoints_when_the_worker_dies_inside_save(self):
        self.write()
        cue = self.probe.cue("hold", hook="save", step=3)
        head = self.start_head()
        runner = cue.reached()["pid"]
        send([self.worker_pid()], signal.SIGKILL)
        wait_until_gone([runner])
        cue.remove()
        head.wait()
        self.assert_completed(1, 6)
        self.assertEqual([load["iteration"] for load in self.probe.ledger("load")], [2])

    def test_fault_a_worker_dies_in_the_middle_of_sending_a_checkpoint(self):
        self.write(space={"checkpoint_bytes": 4 * LARGE}, checkpoint={"every": 2})
        cue = self.probe.cue("hold", hook="save", step=4)
        head = self.listen()
        relay = Relay(self.dir / "join.json", self.root / "join.json")
        self.addCleanup(relay.close)
        worker = self.start_worker(join=relay.join)
        self.wait_for_trial(iteration=4, checkpoint_iteration=2)
        relay.allowance = 2 * LARGE
        cue.remove()
        wait_for(lambda: relay.allowance < 0, "half of the checkpoint to be sent")
        worker.kill()
        self.wait_for_trial(state="pending", checkpoint_iteration=2)
        self.assertEqual(self.checkpoints(), ["2"])

        self.start_worker()
        head.wait()
        self.assert_completed(1, 6)
        self.assertEqual([load["iteration"] for load in self.probe.ledger("load")], [2])
        self.assertEqual(list(self.dir.rglob("weights")), [self.dir / "trials/0/checkpoints/6/model/weights"])


class Retention(Case):
    def test_keep_holds_the_newest_and_the_best(self):
        self.write(12, space={"checkpoint_bytes": LARGE}, checkpoint={"every": 1, "keep": 3})
        self.probe.cue("report loss -1", step=2)
        cue = self.probe.cue("hold", step=10)
        head = self.start_head()
        wait_for(lambda: self.checkpoints() == ["2", "7", "8", "9"], "the best and the three newest")
        cue.remove()
        head.wait()
        self.assertEqual(self.checkpoints(), ["2", "12"])
        best = self.best("--out", self.root / "best")
        self.assertEqual(
            (best["iteration"], best["checkpoint_iteration"], best["checkpoint_value"]), (2, 2, -1)
        )
        for folder in (Path(best["checkpoint"]), self.root / "best"):
            self.assertEqual((folder / "model/weights").stat().st_size, LARGE)
        self.assertEqual(json.loads((self.root / "best/config.json").read_text()), best["config"])

    def test_keep_trials_holds_only_the_best_trials(self):
        self.write(num_samples=6, space=X, checkpoint={"every": 1, "keep_trials": 2})
        self.run_head(workers=2)
        ranked = sorted(self.assert_completed(6, 6)["trials"], key=lambda trial: trial["value"])
        self.assertEqual([self.checkpoints(trial["id"]) for trial in ranked], [["6"]] * 2 + [[]] * 4)

    def test_fault_a_trial_moves_between_workers_under_keep_1(self):
        self.write(12, space={"checkpoint_bytes": LARGE}, checkpoint={"every": 1, "keep": 1})
        cues = {step: self.probe.cue("await_notice", step=step) for step in (4, 8, 11)}
        head = self.listen()
        worker = self.start_worker()
        for step, cue in cues.items():
            cue.reached()
            wait_for(lambda: self.checkpoints() == [str(step - 1)], "one checkpoint on the head")
            # A worker keeps the one that it loaded, which load() may still use, and its newest.
            wait_for(lambda: 1 <= len(matching(worker.scratch, "**/weights")) <= 2, "old copies to go")
            worker.signal(signal.SIGTERM)
            self.assertEqual(list(worker.wait().scratch.iterdir()), [])
            worker = self.start_worker()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 12)["trials"][0]), ["notice"] * 3 + ["finished"])
        self.assertEqual(
            list(self.dir.rglob("weights")), [self.dir / "trials/0/checkpoints/12/model/weights"]
        )

    def test_a_run_clears_away_the_scratch_of_its_killed_workers(self):
        self.write(space={"checkpoint_bytes": LARGE})
        cue = self.probe.cue("hold", step=4)
        head = self.start_head()
        cue.reached()
        self.ratchet("kill-random-node", self.dir, "--hard")
        cue.remove()
        head.wait()
        self.assert_no_orphans()
        self.assertEqual(list((self.root / "tmp").iterdir()), [])


class Cadence(Case):
    def saves(self, every):
        self.write(10, checkpoint={"every": every})
        self.run_head()
        self.assert_completed(1, 10)
        return [save["iteration"] for save in self.probe.ledger("save")]

    def test_every_n_saves_at_its_multiples_and_at_the_end(self):
        self.assertEqual(self.saves(4), [4, 8, 10])

    def test_every_auto_saves_the_first_step_and_the_last(self):
        saves = self.saves("auto")
        self.assertEqual((saves[0], saves[-1]), (1, 10))

    def test_every_never_does_not_save(self):
        self.assertEqual(self.saves("never"), [])
        self.assertIsNone(self.best()["checkpoint"])


if __name__ == "__main__":
    main()

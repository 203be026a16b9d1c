"""Running the same command again: after an interruption, after the head's death, and with new settings."""

import contextlib
import json
import random
import signal
import sqlite3

from harness import X, Case, ends, main
from probe import Fence
from processes import descendants, send, wait_for


class Interruptions(Case):
    def save_and_resume(self, interrupt, status):
        self.write(num_samples=3, space=X, checkpoint={"every": 100}, max_failures=0)
        cue = self.probe.cue("await_notice", step=4)
        head = self.start_head(workers=2)
        cue.reached(2)
        interrupt(head)
        head.wait(status)
        self.assert_no_orphans()
        interrupted = self.assert_sound()
        self.assertEqual(interrupted["state"], "interrupted")
        self.assertEqual([trial["checkpoint_iteration"] for trial in interrupted["trials"][:2]], [4, 4])

        cue.remove()
        self.run_head(workers=2)
        self.assert_completed(3, 6)
        self.assertEqual([self.probe.steps(trial) for trial in range(3)], [[1, 2, 3, 4, 5, 6]] * 3)

    def test_ctrl_c_saves_and_running_again_resumes(self):
        self.save_and_resume(self.interrupt, 130)

    def test_sigterm_saves_and_running_again_resumes(self):
        self.save_and_resume(lambda head: head.signal(signal.SIGTERM), 143)

    def test_sigterm_to_every_process_saves_and_running_again_resumes(self):
        self.save_and_resume(lambda head: send([head.pid] + descendants(head.pid), signal.SIGTERM), 143)

    def test_a_second_ctrl_c_exits_at_once(self):
        self.write(num_samples=2, checkpoint={"every": 100})
        cues = [self.probe.cue("await_notice", trial=0, step=4), self.probe.cue("hold", trial=1, step=4)]
        head = self.start_head(workers=2)
        for cue in cues:
            cue.reached()
        self.interrupt(head)
        self.wait_for_trial(0, checkpoint_iteration=4)
        self.assertIsNone(head.status)
        self.interrupt(head)
        head.wait(130)
        self.assert_no_orphans()
        for cue in cues:
            cue.remove()
        self.run_head()
        self.assert_completed(2, 6)


class HeadDeaths(Case):
    def test_the_head_may_die_too(self):
        self.write(8, num_samples=3, space=X, checkpoint={"every": 2}, max_failures=0)
        cue = self.probe.cue("hold", trial=1, step=6)
        head = self.start_head()
        self.wait_for_trial(0, state="completed")
        self.wait_for_trial(1, iteration=5, checkpoint_iteration=4)
        head.kill()
        self.assert_no_orphans()
        status = self.assert_sound()
        self.assertEqual((status["state"], status["workers"]), ("interrupted", []))

        cue.remove()
        self.run_head()
        trial = self.assert_completed(3, 8)["trials"][1]
        self.assertEqual((ends(trial), trial["failures"]), (["head_lost", "finished"], 0))
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6, 7, 8])
        self.assertEqual(self.probe.steps(1), [1, 2, 3, 4, 5, 5, 6, 7, 8])

    def test_the_head_may_die_too_while_it_starts(self):
        self.write(num_samples=2)
        cue = self.probe.cue("hold", step=4)
        for sign in ("", "head.lock", "experiment.db", "experiment.yaml", "join.json", "trials"):
            head = self.start_head()
            wait_for((self.dir / sign).exists, f"{sign} in the folder")
            head.kill()
        cue.remove()
        self.run_head()
        self.assert_completed(2, 6)
        self.assert_no_orphans()

    def test_fault_the_head_dies_between_pruning_and_recording(self):
        space = X | {"checkpoint_bytes": {"type": "choice", "values": [100, 1_200_000]}}
        first = [{"checkpoint_bytes": 100}, {"checkpoint_bytes": 1_200_000}]
        self.write(
            90,
            num_samples=2,
            space=space,
            search={"type": "random", "first": first},
            checkpoint={"every": 1, "keep": 1},
            max_failures=0,
        )
        fence = Fence(self.probe, 90)
        dice = random.Random(2)
        for turn in range(8):
            head = self.start_head(workers=2)
            fence.allow(10 * turn + 10)
            self.probe.wait_for_step(10 * turn + dice.randint(2, 8), trial=1)
            head.kill()
            with contextlib.closing(
                sqlite3.connect(f"file:{self.dir}/experiment.db?mode=ro", uri=True)
            ) as db:
                for trial, iteration in db.execute("SELECT trial, iteration FROM checkpoints"):
                    folder = self.dir / f"trials/{trial}/checkpoints/{iteration}"
                    self.assertEqual(
                        (folder / "model/weights").stat().st_size, first[trial]["checkpoint_bytes"]
                    )
        fence.remove()
        head = self.run_head(workers=2)
        self.assert_completed(2, 90)
        self.assertEqual([self.checkpoints(trial) for trial in range(2)], [["90"], ["90"]])
        self.assertFalse([command.err for command in self.commands if "damaged" in command.err])

    def test_fault_the_head_restarts(self):
        """The searcher neither forgets nor repeats its first points."""
        self.write(2, num_samples=16, space=X, search={"type": "bayes", "first": [{"x": 0.9}, {"x": 0.8}]})
        for trial in (1, 4, 11):
            cue = self.probe.cue("hold", trial=trial, step=2)
            head = self.start_head()
            cue.reached()
            known = [trial["config"]["x"] for trial in self.status()["trials"]]
            head.kill()
            cue.remove()
        self.run_head()
        tried = [trial["config"]["x"] for trial in self.assert_completed(16, 2)["trials"]]
        self.assertEqual((tried[:2], tried[: len(known)], len(set(tried))), ([0.9, 0.8], known, 16))
        self.assertLess(min(abs(x - 0.3) for x in tried[12:]), 0.1)

    def test_the_head_may_die_too_and_the_scheduler_remembers(self):
        search = {"type": "random", "first": [{"x": 0.3}, {"x": 0.9}]}
        self.write(8, num_samples=2, space=X, search=search, scheduler={"type": "asha", "grace_period": 2})
        cue = self.probe.cue("hold", trial=1, step=1)
        head = self.start_head()
        cue.reached()
        head.kill()
        cue.remove()
        self.run_head()
        trials = self.assert_sound()["trials"]
        self.assertEqual(
            [(t["state"], t["iteration"]) for t in trials], [("completed", 8), ("early_stopped", 2)]
        )

    def test_a_seed_gives_the_same_trials_whatever_is_killed(self):
        def trials():
            return [(trial["config"], trial["seed"]) for trial in self.assert_completed(6, 6)["trials"]]

        self.write(num_samples=6, space=X)
        self.run_head()
        undisturbed = trials()
        cue = self.probe.cue("hold", trial=2, step=2)
        head = self.start_head("--fresh", workers=3)
        cue.reached()
        head.kill()
        cue.remove()
        self.run_head(workers=2)
        self.assertEqual(trials(), undisturbed)

    def test_a_second_head_on_the_folder_is_refused(self):
        self.write()
        cue = self.probe.cue("hold", step=3)
        head = self.start_head()
        cue.reached()
        for flags in ([], ["--fresh"]):
            self.assertIn(f"another head: process {head.pid}", self.run_head(*flags, expect=2).err)
        cue.remove()
        head.wait()
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["finished"])

    def test_fault_a_reader_holds_the_database_open(self):
        self.write(num_samples=4)
        cue = self.probe.cue("hold", trial=0, step=3)
        head = self.start_head()
        cue.reached()
        with contextlib.closing(sqlite3.connect(f"file:{self.dir}/experiment.db?mode=ro", uri=True)) as db:
            db.execute("BEGIN")
            db.execute("SELECT * FROM trials").fetchone()
            cue.remove()
            head.wait()
            self.assert_completed(4, 6)

    def test_fault_the_folder_is_moved_then_run_again(self):
        self.write(space={"checkpoint_bytes": 1_200_000})
        cue = self.probe.cue("hold", step=4)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        head.kill()
        self.assert_no_orphans()
        cue.remove()
        self.dir = self.dir.rename(self.root / ("a long way from home, é " * 8))
        self.run_head()
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])
        self.assertEqual(self.best()["checkpoint"], str(self.dir / "trials/0/checkpoints/6"))


class NewSettings(Case):
    def assert_no_step_repeated(self, trials, steps):
        self.assert_completed(trials, steps)
        self.assertEqual([self.probe.steps(t) for t in range(trials)], [list(range(1, steps + 1))] * trials)

    def test_a_run_with_nothing_left_to_do_says_so(self):
        self.write()
        self.run_head()
        self.assertRegex(self.run_head().err, "(?i)nothing left to do")
        self.assert_no_step_repeated(1, 6)

    def test_fault_a_finished_experiment_is_run_with_more_samples(self):
        self.write(num_samples=2, space=X)
        self.run_head()
        self.run_head("--set", "num_samples=5")
        self.assert_no_step_repeated(5, 6)
        self.assertEqual(len({trial["config"]["x"] for trial in self.status()["trials"]}), 5)

    def test_a_larger_stop_resumes_the_completed_trials(self):
        self.write(num_samples=2)
        self.run_head()
        self.write(9, num_samples=2)
        self.run_head()
        self.assert_no_step_repeated(2, 9)

    def test_a_larger_budget_of_iterations_resumes_the_paused_trials(self):
        self.write(num_samples=2, budget={"iterations": 8}, checkpoint={"every": 100})
        self.run_head()
        trials = self.assert_sound()["trials"]
        self.assertEqual([(t["state"], t["iteration"]) for t in trials], [("completed", 6), ("paused", 2)])
        self.run_head("--set", "budget.iterations=100")
        self.assert_no_step_repeated(2, 6)

    def test_a_budget_of_time_adds_up_and_a_larger_one_goes_on(self):
        self.write(budget={"time": "1s"}, checkpoint={"every": 100})
        cue = self.probe.cue("await_notice", step=3)
        self.run_head(expect=None)  # a loaded machine may spend the second before any trial has a result
        cue.remove()
        spent = self.results()
        self.run_head(expect=None)
        self.assertEqual(self.results(), spent)
        self.run_head("--set", "budget.time=1h")
        self.assert_no_step_repeated(1, 6)

    def test_retry_failed_goes_on_from_the_checkpoint(self):
        self.write(num_samples=2, max_failures=0)
        self.probe.cue("once", "throw", trial=1, step=4)
        self.run_head()
        self.run_head("--strict", expect=1)
        self.assertEqual(self.trial(1)["state"], "failed")
        self.run_head("--retry-failed", "--strict")
        self.assert_no_step_repeated(2, 6)

    def test_fresh_moves_the_old_folder_aside(self):
        self.write(3)
        self.run_head()
        self.write(2, mode="max")
        self.run_head("--fresh")
        self.assert_completed(1, 2)
        (aside,) = {path.parent for path in self.root.glob("*/experiment.db")} - {self.dir}
        old = json.loads(self.ratchet("status", aside, "--json").out)
        self.assertEqual((old["mode"], old["trials"][0]["checkpoint_iteration"]), ("min", 3))

    def test_fresh_on_a_link_moves_the_folder_and_keeps_the_link(self):
        target = self.root / "disk/results"
        target.mkdir(parents=True)
        self.dir.symlink_to("disk/results")
        for steps in (3, 2):
            self.write(steps)
            self.run_head("--fresh")
        self.assert_completed(1, 2)
        self.assertEqual(self.dir.resolve(), target)
        self.assertEqual(list(self.root.glob("*.old-*")), [])
        self.assertTrue((self.root / "disk/results.old-1/trials/0/checkpoints/3").is_dir())

    def test_a_folder_of_other_files_is_left_alone(self):
        self.write()
        self.dir.mkdir()
        (self.dir / "thesis.txt").write_text("the only copy")
        for flags in ([], ["--fresh"]):
            self.run_head(*flags, expect=2)
            self.assertEqual([path.name for path in self.dir.iterdir()], ["thesis.txt"])

    def test_a_change_of_meaning_is_refused_by_its_key(self):
        self.write(num_samples=2, space=X)
        self.run_head()
        before = self.status(), (self.dir / "experiment.yaml").read_text()
        changes = {
            "metric": "metric=state",
            "mode": "mode=max",
            "space.x": "space.x=",
            "seed": "seed=2",
        }
        for key, change in changes.items():
            self.assertIn(f"{key} is", self.run_head("--set", change, "--set", "num_samples=3", expect=2).err)
        self.assertEqual((self.status(), (self.dir / "experiment.yaml").read_text()), before)


if __name__ == "__main__":
    main()

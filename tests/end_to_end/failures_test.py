"""A trial that goes wrong says why, and harms no other."""

import shutil
import sys

from harness import PROBE, X, Case, ends, main
from processes import facts

PYTHON_TRAINABLE = """
import ratchet

class Countdown(ratchet.Trainable):
    left = 3

    def step(self):
        self.left -= 1
        return {"loss": 1 / self.left}

    def save(self, folder):
        (folder / "left").write_text(str(self.left))

    def load(self, folder):
        self.left = int((folder / "left").read_text())

ratchet.serve(Countdown)
"""


class Failures(Case):
    def fail_by(self, action, cause, hook="step", **settings):
        """Trial 1 of 3 goes wrong at iteration 3, on both of its tries."""
        self.write(num_samples=3, max_failures=1, **settings)
        self.probe.cue(action, trial=1, step="any" if hook == "setup" else 3, hook=hook)
        head = self.run_head(workers=2)
        trials = self.assert_sound()["trials"]
        self.assertEqual([trial["state"] for trial in trials], ["completed", "failed", "completed"])
        self.assertEqual((ends(trials[1]), trials[1]["failures"]), (["failed", "failed"], 2))
        for text in (trials[1]["error"], head.err):
            self.assertIn(cause, text)
            self.assertIn(f"last words before {action}", text)
        self.assertIn(f"last words before {action}", self.ratchet("logs", self.dir, 1).out)
        self.assert_no_orphans()
        return trials[1]

    def test_an_exception_gives_its_cause_and_the_end_of_the_log(self):
        trial = self.fail_by("throw", "step() threw: the probe was told to throw")
        self.assertEqual(trial["checkpoint_iteration"], 2)

    def test_an_exception_in_setup_gives_its_cause_and_the_end_of_the_log(self):
        self.fail_by("throw", "setup() threw: the probe was told to throw", hook="setup")

    def test_an_exception_in_save_gives_its_cause_and_the_end_of_the_log(self):
        trial = self.fail_by("throw", "save() threw: the probe was told to throw", hook="save")
        self.assertEqual(trial["checkpoint_iteration"], 2)

    def test_a_segfault_gives_its_cause_and_the_end_of_the_log(self):
        self.fail_by("segfault", "SIGSEGV")

    def test_an_exit_gives_its_cause_and_the_end_of_the_log(self):
        self.fail_by("exit", "exited with status 7")

    def test_a_hang_past_step_timeout_gives_its_cause_and_the_end_of_the_log(self):
        self.fail_by("hang", "step 3 took longer than step_timeout", step_timeout="3s")

    def test_a_missing_executable_is_refused_before_anything_starts(self):
        self.write(trainable="./absent")
        self.assertRegex(self.run_head(expect=2).err, r"\./absent.*No such file")
        self.assertFalse(self.dir.exists())

    def test_an_executable_that_a_remote_worker_lacks_gives_its_cause(self):
        self.write(trainable="./absent", max_failures=0)
        head = self.listen()
        self.start_worker()
        self.assertRegex(head.wait(1).err, r"absent.*No such file")

    def test_a_program_that_is_no_trainable_gives_its_cause_and_the_end_of_the_log(self):
        self.write(trainable=["sh", "-c", "echo only a script"], max_failures=0)
        head = self.run_head(expect=1)
        for text in (self.trial()["error"], head.err):
            self.assertIn("is it a trainable?", text)
            self.assertIn("only a script", text)

    def test_a_python_trainable_needs_nothing_installed_and_its_traceback_is_shown(self):
        (self.file.parent / "train.py").write_text(PYTHON_TRAINABLE)
        self.write(trainable=[sys.executable, "train.py"], max_failures=0)
        self.assertRegex(self.run_head(expect=1).err, r"ZeroDivisionError[\s\S]*train.py")
        self.run_head("--retry-failed", "--set", "stop.training_iteration=2")
        self.assertEqual([result["metrics"]["loss"] for result in self.results()], [0.5, 1])

    def test_a_retry_goes_on_from_the_checkpoint(self):
        self.write()
        self.probe.cue("once", "segfault", step=4)
        self.run_head("--strict")
        trial = self.assert_completed(1, 6)["trials"][0]
        self.assertEqual((ends(trial), trial["failures"], trial["error"]), (["failed", "finished"], 1, None))
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_an_infeasible_config_and_a_rejected_timeout_are_not_retried(self):
        self.write(num_samples=3, step_timeout="3s", on_timeout="reject")
        self.probe.cue("infeasible", trial=0)
        self.probe.cue("hang", trial=1)
        self.run_head(workers=2)
        self.assertEqual([ends(t) for t in self.status()["trials"]], [["failed"], ["failed"], ["finished"]])

    def test_fault_the_first_trials_all_fail_the_same_way(self):
        self.write(num_samples=500, space=X)
        self.probe.cue("throw", hook="setup")
        head = self.run_head(workers=2, expect=1)
        status = self.status()
        self.assertEqual(status["state"], "failed")
        self.assertLess(len(status["trials"]), 20)
        self.assertEqual(head.err.count("last words before throw"), 1)

    def test_fault_a_trial_never_reports_the_objective(self):
        self.write()
        self.probe.cue("omit_loss")
        self.run_head(expect=1)
        self.assertRegex(self.trial()["error"], "never reported `loss`.*`state`, `mark`")

    def test_a_trial_that_prints_without_end_fills_neither_memory_nor_disk(self):
        def peak_megabytes(pid):
            return int(facts(pid)["VmHWM"].split()[0]) / 1024

        self.write(num_samples=2)
        flood = self.probe.cue("hold", "chatter 600", trial=0, step=2)
        after = self.probe.cue("hold", trial=0, step=4)
        head = self.start_head(workers=2, env={"ASAN_OPTIONS": "quarantine_size_mb=8"})
        flood.reached()
        before = {pid: peak_megabytes(pid) for pid in (head.pid, self.worker_pid())}
        flood.remove()
        after.reached()
        for pid, megabytes in before.items():
            self.assertLess(peak_megabytes(pid), megabytes + 150)
        after.remove()
        head.wait()
        self.assert_completed(2, 6)
        self.assertLess(sum(path.stat().st_size for path in self.dir.rglob("*")), 150e6)
        self.assertTrue(self.ratchet("logs", self.dir, 0).out.endswith("step 6 of trial 0\n"))

    def test_rebuilding_the_trainable_during_a_run_breaks_nothing(self):
        program = self.file.parent / "train"
        shutil.copy(PROBE, program)
        self.write(trainable="./train", num_samples=2, max_failures=0)
        cue = self.probe.cue("hold", trial=0, step=3)
        head = self.start_head()
        cue.reached()
        program.unlink()
        cue.remove()
        self.wait_for_trial(1, state="running")
        program.write_bytes(PROBE.read_bytes() + b"rebuilt")
        program.chmod(0o755)
        head.wait()
        trials = self.assert_completed(2, 6)["trials"]
        self.assertNotEqual(*(trial["attempts"][0]["program"] for trial in trials))
        self.assertIn("has changed", head.err)


if __name__ == "__main__":
    main()

"""Trials go on as their workers are killed, frozen or given notice."""

import copy
import os
import random
import signal

from harness import X, Case, ends, main, spans
from probe import Fence
from processes import descendants, send, wait_for, wait_until_gone


class TenPreemptions(Case):
    TRIALS = 3
    STEPS = 110
    EVERY = 3

    def survive(self, *flags, checkpoint_bytes):
        """Preempts ten workers while the trials run, and checks all that must hold either way."""
        self.write(
            self.STEPS,
            num_samples=self.TRIALS,
            space=X | {"step_ms": 5, "checkpoint_bytes": checkpoint_bytes},
            checkpoint={"every": self.EVERY},
            max_failures=0,
        )
        self.probe.cue("spawn", hook="setup")
        fence = Fence(self.probe, self.STEPS)
        head = self.start_head(workers=self.TRIALS)
        dice = random.Random(1)
        for turn in range(10):
            fence.allow(10 * turn + 10)
            for trial in range(self.TRIALS):
                self.probe.wait_for_step(10 * turn + dice.randint(3, 8), trial)
            self.ratchet("kill-random-node", self.dir, "--seed", turn, *flags)
        fence.remove()
        head.wait()

        status = self.assert_completed(self.TRIALS, self.STEPS)
        self.assertEqual([trial["failures"] for trial in status["trials"]], [0] * self.TRIALS)
        self.assertEqual(sum(trial["preemptions"] for trial in status["trials"]), 10)
        self.assertGreaterEqual(len(self.probe.ledger("child")), 2 * self.TRIALS)
        self.assert_no_orphans()
        setbacks = [steps for trial in range(self.TRIALS) for steps in self.probe.setbacks(trial)]
        self.assertEqual(len(setbacks), 10)
        return status, setbacks

    def survive_hard_kills(self, checkpoint_bytes):
        status, setbacks = self.survive("--hard", checkpoint_bytes=checkpoint_bytes)
        self.assertLessEqual(max(setbacks), 2 * self.EVERY)
        for trial in status["trials"]:
            self.assertEqual(ends(trial), ["worker_lost"] * trial["preemptions"] + ["finished"])

    def survive_notices(self, checkpoint_bytes):
        status, _ = self.survive(checkpoint_bytes=checkpoint_bytes)
        for trial in status["trials"]:
            self.assertEqual(self.probe.steps(trial["id"]), list(range(1, self.STEPS + 1)))
            self.assertEqual(ends(trial), ["notice"] * trial["preemptions"] + ["finished"])

    # Each holds Resumes, Loses little, One history, Same answer, Preemption is not failure and No orphans.
    # Small checkpoints travel with the results; large ones are streamed.

    def test_six_promises_under_ten_hard_kills(self):
        self.survive_hard_kills(100)

    def test_six_promises_under_ten_hard_kills_with_large_checkpoints(self):
        self.survive_hard_kills(1_500_000)

    def test_six_promises_under_ten_notices(self):
        self.survive_notices(100)

    def test_six_promises_under_ten_notices_with_large_checkpoints(self):
        self.survive_notices(1_500_000)


class Kills(Case):
    def kill_in_step(self, step, saved, **settings):
        """Runs one trial of 12 steps, whose worker is killed in `step`, once checkpoint `saved` is kept."""
        self.write(12, max_failures=0, **settings)
        cue = self.probe.cue("hold", step=step)
        head = self.start_head()
        runner = cue.reached()["pid"]
        self.wait_for_trial(iteration=step - 1, checkpoint_iteration=saved)
        send([self.worker_pid()], signal.SIGKILL)
        wait_until_gone([runner])
        cue.remove()
        head.wait()
        return head, self.assert_completed(1, 12)

    def test_resumes_from_the_newest_checkpoint_on_another_worker(self):
        head, status = self.kill_in_step(9, saved=6, checkpoint={"every": 3})
        trial = status["trials"][0]
        self.assertEqual(self.probe.steps(0), [*range(1, 9), *range(7, 13)])
        self.assertEqual(spans(trial), [(0, 8), (6, 12)])
        self.assertNotEqual(*(attempt["worker"] for attempt in trial["attempts"]))
        self.assertRegex(head.err, r"LOST +trial 0 lost its worker \S+ at iteration 8")
        self.assertRegex(head.err, r"RESTORED +trial 0 goes on from iteration 6")

    def test_fault_a_trial_is_restored_from_an_older_iteration(self):
        self.kill_in_step(10, saved=5, checkpoint={"every": 5})
        rows = self.ratchet("results", self.dir, "--format", "csv").out.splitlines()
        self.assertEqual([row.split(",")[:2] for row in rows[1:]], [["0", str(i)] for i in range(1, 13)])
        self.assertEqual([r["metrics"]["training_iteration"] for r in self.results()], list(range(1, 13)))

    def test_status_tells_what_preemption_cost(self):
        _, status = self.kill_in_step(9, saved=5, checkpoint={"every": 5}, space={"step_ms": 10})
        cost = status["cost"]
        self.assertEqual((cost["preemptions"], cost["steps_repeated"]), (1, 3))
        self.assertGreaterEqual(cost["seconds_repeated"], 3 * 0.01)
        kept = status["trials"][0]["metrics"]["time_total_s"]
        self.assertAlmostEqual(cost["step_seconds"], kept + cost["seconds_repeated"])
        self.assertTrue(0 < cost["save_share"] < 1, cost)
        self.assertRegex(
            self.ratchet("status", self.dir).out, r"1 preemption; 3 steps .* repeated; .*% .* saving"
        )

    def test_a_trainable_without_save_starts_again_and_the_ledger_shows_it(self):
        head, _ = self.kill_in_step(9, saved=None, env={"PROBE_FORGETFUL": "1"})
        self.assertEqual(self.probe.setbacks(0), [8])
        self.assertEqual(head.err.count("has no save()"), 1)

    def test_the_checker_rejects_a_doctored_history(self):
        _, status = self.kill_in_step(9, saved=6, checkpoint={"every": 3})
        results = self.results()
        dropped = next(step for step in self.probe.ledger("step") if step["iteration"] == 7)
        spliced, diverged = copy.deepcopy(results), copy.deepcopy(results)
        spliced[6]["metrics"]["mark"] = dropped["mark"]
        diverged[11]["metrics"]["state"] += 1
        for doctored in (results[:7] + results[6:], results[:6] + results[7:], spliced, diverged):
            self.assertTrue(self.probe.violations(status, doctored))

    def test_loses_little_while_the_head_takes_no_checkpoints(self):
        self.write(40, checkpoint={"every": 4})
        cue = self.probe.cue("hold", step=6)
        head = self.start_head()
        runner = cue.reached()["pid"]
        self.wait_for_trial(checkpoint_iteration=4)
        worker = self.worker_pid()
        head.signal(signal.SIGSTOP)
        cue.remove()
        self.probe.wait_for_step(12)
        send([worker], signal.SIGKILL)
        wait_until_gone([runner])
        self.assertEqual(max(self.probe.steps(0)), 12)
        head.signal(signal.SIGCONT)
        head.wait()
        self.assert_completed(1, 40)
        self.assertLessEqual(max(self.probe.setbacks(0)), 8)

    def test_one_history_when_a_frozen_worker_wakes_up(self):
        self.write(12, worker_timeout="3s")
        cue = self.probe.cue("hold", step=5)
        last = self.probe.cue("hold", step=12)
        head = self.listen()
        frozen = self.start_worker()
        zombie = cue.reached()["pid"]
        frozen.signal(signal.SIGSTOP)
        cue.remove()
        self.probe.wait_for_step(5)
        self.start_worker()
        last.reached()
        frozen.signal(signal.SIGCONT)
        wait_until_gone([zombie])
        last.remove()
        head.wait()

        trial = self.assert_completed(1, 12)["trials"][0]
        self.assertEqual((ends(trial)[0], trial["failures"]), ("worker_lost", 0))
        unreported = next(step for step in self.probe.ledger("step") if step["iteration"] == 5)
        self.assertNotEqual(self.results()[4]["metrics"]["mark"], unreported["mark"])

    def test_resumes_when_a_local_worker_freezes(self):
        self.write(worker_timeout="3s", max_failures=0)
        cue = self.probe.cue("hold", step=4)
        head = self.start_head()
        runner = cue.reached()["pid"]
        worker = self.worker_pid()
        send([worker, runner], signal.SIGSTOP)
        cue.remove()
        head.says("silent for 3 s")
        wait_until_gone([worker, runner])
        head.wait()
        self.assert_completed(1, 6)
        self.assertLessEqual(max(self.probe.setbacks(0)), 2)

    def test_fault_a_trial_is_preempted_50_times_with_max_failures_0(self):
        self.write(max_failures=0)
        cue = self.probe.cue("hold", step=3)
        head = self.start_head()
        for turn in range(1, 51):
            cue.reached(turn)
            self.ratchet("kill-random-node", self.dir, "--hard")
        cue.remove()
        head.wait()
        trial = self.assert_completed(1, 6)["trials"][0]
        self.assertEqual((trial["preemptions"], trial["failures"]), (50, 0))

    def test_preemption_is_not_failure_until_20_workers_in_a_row_vanish(self):
        self.write(num_samples=2, max_failures=0)
        cue = self.probe.cue("hold", trial=0, step=1)
        head = self.start_head()
        for turn in range(1, 21):
            cue.reached(turn)
            send([self.worker_pid()], signal.SIGKILL)
        head.wait()
        suspect, other = self.assert_sound()["trials"]
        self.assertEqual((suspect["state"], other["state"]), ("failed", "completed"))
        self.assertEqual(ends(suspect), ["worker_lost"] * 20)
        self.assertIn("20 workers in a row", suspect["error"])


class NoOrphans(Case):
    def start_family(self, *actions, **settings):
        """Returns the head, and the ids of a runner and of its child and grandchild, at step 2."""
        self.write(**settings)
        self.probe.cue("once", "spawn", trial=0, step=1)
        self.cue = self.probe.cue("hold", *actions, trial=0, step=2)
        head = self.start_head()
        runner = self.cue.reached()["pid"]
        children = wait_for(lambda: self.probe.ledger("child")[1:] and self.probe.ledger("child"), "children")
        return head, [runner] + [child["pid"] for child in children]

    def test_no_orphans_when_the_head_is_killed(self):
        head, family = self.start_family()
        self.assertLessEqual(set(family), set(descendants(head.pid)))
        head.kill()
        self.assert_no_orphans()

    def test_no_orphans_when_the_worker_is_killed(self):
        _, family = self.start_family()
        send([self.worker_pid()], signal.SIGKILL)
        wait_until_gone(family)

    def test_no_orphans_when_all_of_ratchets_own_processes_are_killed_together(self):
        head, family = self.start_family()
        guardian_worker_and_head = [os.getpgid(family[0]), self.worker_pid(), head.pid]
        send(guardian_worker_and_head, signal.SIGSTOP)
        send(guardian_worker_and_head, signal.SIGKILL)
        self.assert_no_orphans()

    def test_no_orphans_when_the_runner_is_killed(self):
        _, family = self.start_family()
        send(family[:1], signal.SIGKILL)
        wait_until_gone(family)

    def test_fault_a_trial_starts_child_processes_then_is_stopped(self):
        next_trial = self.probe.cue("hold", trial=1, step=1)
        _, family = self.start_family(num_samples=2)
        self.cue.remove()
        next_trial.reached()
        wait_until_gone(family)


if __name__ == "__main__":
    main()

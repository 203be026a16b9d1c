"""Who runs where: shares of CPUs and GPUs, and the reuse of runners. No test needs a real GPU."""

import collections
import os

from harness import X, Case, main


class Shares(Case):
    def fill(self, expected, *worker_flags, cpus=8, **settings):
        """Runs 7 trials on one worker, `expected` at a time, and returns the setups of the first."""
        self.write(2, num_samples=7, space=X, **settings)
        cue = self.probe.cue("hold", step=1)
        head = self.listen()
        self.start_worker(*worker_flags, cpus=cpus)
        cue.reached(expected)
        self.assertEqual([trial["state"] for trial in self.status()["trials"]].count("running"), expected)
        first = self.probe.ledger("setup")
        cue.remove()
        self.head = head.wait()
        self.assert_completed(7, 2)

        running = {}
        devices_at_first = collections.Counter(entry["gpus"] for entry in first)
        for entry in self.probe.ledger():
            if entry["event"] == "setup":
                running[entry["trial"]] = entry["gpus"]
                self.assertLessEqual(collections.Counter(running.values()), devices_at_first)
            elif entry["event"] == "step" and entry["iteration"] == 2:
                del running[entry["trial"]]
        return first

    def test_trials_of_2_cpus_on_a_worker_with_5(self):
        setups = self.fill(2, cpus=5, resources={"cpu": 2})
        self.assertEqual([(entry["cpus"], entry["threads"]) for entry in setups], [(2, "2")] * 2)

    def test_trials_of_half_a_cpu_on_a_worker_with_2(self):
        setups = self.fill(4, cpus=2, resources={"cpu": 0.5})
        self.assertEqual([(entry["cpus"], entry["threads"]) for entry in setups], [(1, "1")] * 4)

    def test_max_concurrent_holds_on_a_larger_worker(self):
        self.fill(3, max_concurrent=3)

    def test_fault_trials_of_0_4_gpu_on_a_worker_with_2_gpus(self):
        setups = self.fill(4, "--gpus", "0,1", resources={"gpu": 0.4})
        self.assertEqual(sorted(entry["gpus"] for entry in setups), ["0", "0", "1", "1"])

    def test_trials_of_2_gpus_have_theirs_to_themselves(self):
        setups = self.fill(2, "--gpus", "1,2,4,5,7", resources={"gpu": 2})
        devices = [device for entry in setups for device in entry["gpus"].split(",")]
        self.assertEqual(len(set(devices) & {"1", "2", "4", "5", "7"}), 4)

    def test_a_trial_that_asks_for_no_gpu_sees_none_and_the_run_warns(self):
        setups = self.fill(2, "--gpus", "0,1", cpus=2)
        self.assertEqual([entry["gpus"] for entry in setups], ["", ""])
        self.assertIn("set resources.gpu", self.head.err)

    def test_fault_a_trial_asks_for_more_than_any_worker_can_ever_have(self):
        for key, amount in (("gpu", 64), ("cpu", 100_000)):
            self.write(resources={key: amount})
            self.assertIn(f"resources.{key}", self.run_head(workers=None, expect=2).err)

    def test_a_trial_that_fits_no_worker_yet_says_so_and_waits(self):
        self.write(resources={"gpu": 2})
        head = self.listen()
        self.start_worker("--gpus", "0")
        head.says("needs 2 GPUs, but the largest worker has 1")
        self.start_worker("--gpus", "0,1")
        head.wait()
        self.assert_completed(1, 6)

    def test_the_default_worker_offers_what_the_process_may_use(self):
        self.write(num_samples=2)
        cue = self.probe.cue("hold", step=1)
        self.start_head(workers=None, prefix=["taskset", "--cpu-list", min(os.sched_getaffinity(0))])
        cue.reached()
        self.assertEqual([worker["cpus"] for worker in self.status()["workers"]], [1])

    def test_local_workers_hold_one_trial_each_whatever_the_core_count(self):
        self.write(num_samples=5, resources={"cpu": 512})
        cue = self.probe.cue("hold", step=1)
        self.start_head(workers=3)
        cue.reached(3)
        attempts = [attempt for trial in self.status()["trials"] for attempt in trial["attempts"]]
        self.assertEqual((len(attempts), len({attempt["worker"] for attempt in attempts})), (3, 3))


class Runners(Case):
    def runners(self, **settings):
        """For each attempt of four trials on one worker, the number of its runner."""
        self.write(num_samples=4, space=X, **settings)
        self.run_head()
        self.assert_completed(4, 6)
        setups = self.probe.ledger("setup")
        self.assertEqual(len({entry["work_dir"] for entry in setups}), len(setups))
        self.assertEqual({entry["cwd"] for entry in setups}, {str(self.file.parent)})
        pids = [entry["pid"] for entry in setups]
        return [list(dict.fromkeys(pids)).index(pid) for pid in pids]

    def test_a_runner_is_reused_and_each_trial_has_its_own_log(self):
        self.assertEqual(self.runners(), [0, 0, 0, 0])
        for trial in range(4):
            log = "".join(f"step {step} of trial {trial}\n" for step in range(1, 7))
            self.assertEqual(self.ratchet("logs", self.dir, trial).out, log)

    def test_reuse_runners_false_gives_every_trial_a_new_process(self):
        self.assertEqual(self.runners(reuse_runners=False), [0, 1, 2, 3])

    def test_a_runner_that_left_a_child_is_not_reused(self):
        self.probe.cue("spawn", trial=1, step=1)
        self.assertEqual(self.runners(), [0, 0, 1, 1])

    def test_a_runner_whose_trial_threw_is_not_reused(self):
        self.probe.cue("once", "throw", trial=1, step=3)
        self.assertEqual(self.runners(), [0, 0, 1, 1, 1])


if __name__ == "__main__":
    main()

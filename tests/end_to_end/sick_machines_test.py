"""Promise 11: a trial fails only for what it would do on a sound worker too."""

import json
import os
import resource
import shutil

from harness import X, ends, main
from processes import wait_for
from stepper_case import StepperCase

NEEDS_DATA = "open(os.environ['DATA']).close() or time.sleep(0.3) or x"
TWO = {"search": "grid", "space": {"x": {"type": "choice", "values": [0, 1]}}}
FOUR = {"search": "grid", "space": {"x": {"type": "choice", "values": [0, 1, 2, 3]}}}


class SickMachines(StepperCase):
    def workers(self):
        return {w["name"]: w for w in json.loads(self.ratchet("workers", self.dir, "--json").out)["workers"]}

    def test_a_sick_machine_fails_no_trial_for_its_missing_data(self):
        for retries in (3, 0):
            self.dir = self.root / f"with-{retries}"
            self.stepper(NEEDS_DATA, 12, max_failures=retries)
            head = self.listen()
            self.start_worker("--name", "sound", env={"DATA": os.devnull})
            self.wait_for_trial(state="completed")
            self.start_worker("--name", "sick", env={"DATA": "/missing"})
            self.assertIn("worker sick is set aside", head.wait().err)
            self.assertEqual(self.of_trials("state"), ["completed"] * 12)
            self.assertEqual(self.of_trials("failures"), [0] * 12)
            self.assertEqual(self.workers()["sick"]["state"], "set_aside")
            self.assertIn("/missing", self.workers()["sick"]["reason"])

    def test_a_sick_machine_does_not_use_up_the_samples_during_a_long_first_trial(self):
        self.write(steps=2, num_samples=60, space=X, max_failures=0)
        held = self.probe.cue("hold", trial=0)
        head = self.listen()
        self.start_worker()
        held.reached()
        self.start_worker(env={"PROBE_SICK": "1"})
        self.wait_for_status(
            lambda _: self.of_trials("state").count("pending") >= 2, "trials that pass it by"
        )
        self.assertLess(len(self.of_trials("state")), 25)
        held.remove()
        head.wait()
        self.assert_completed(60, 2)

    def test_a_sick_machine_fails_no_trial_though_most_machines_are_sick(self):
        self.stepper(NEEDS_DATA, 6)
        head = self.listen()
        self.start_worker(env={"DATA": os.devnull})
        self.wait_for_trial(state="completed")
        for _ in range(4):
            self.start_worker(env={"DATA": "/missing"})
        head.wait()
        self.assertEqual(self.of_trials("state"), ["completed"] * 6)

    def test_a_sick_machine_fails_no_trial_across_an_upheaval(self):
        def kill_head():
            head.kill()
            return self.listen()

        upheavals = {
            "restart": kill_head,
            "set": lambda: self.ratchet("set", self.dir, "max_concurrent=3") and head,
            "more-retries": lambda: self.ratchet("set", self.dir, "max_failures=9") and head,
            "loss": lambda: sick.kill() or head,
        }
        for name, upheaval in upheavals.items():
            self.dir = self.root / name
            loss = f"time.sleep(600 if x == 2 and os.environ['DATA'] == '/missing' else 0) or {NEEDS_DATA}"
            self.stepper(loss, 3, max_failures=1, **FOUR)
            head = self.listen()
            sick = self.start_worker("--name", "sick", env={"DATA": "/missing"})
            self.wait_for_status(
                lambda _: self.of_trials("state") == ["failed", "failed", "running"], "failures"
            )
            head = upheaval()
            self.start_worker("--name", "sound", env={"DATA": os.devnull})
            self.ratchet("trial", "add", self.dir, "x=3")
            self.wait_for_status(lambda _: self.of_trials("state")[:2] == ["completed"] * 2, "forgiveness")
            sick.kill()
            head.wait()
            self.assertEqual(self.of_trials("state"), ["completed"] * 4)

    def assert_sick_worker_fails_no_trial(self, *words):
        head = self.listen()
        self.start_worker("--name", "sick", *words, env={"DATA": "/missing"})
        self.wait_for_trial(state="failed")
        self.start_worker("--name", "sound", *words, env={"DATA": os.devnull})
        self.assertIn("worker sick is set aside", head.wait().err)
        self.assertEqual(self.of_trials("state"), ["completed"] * 6)

    def test_a_sick_machine_fails_no_trial_when_another_process_holds_its_gpu(self):
        full = "exec('raise RuntimeError(\"CUDA out of memory\")')"
        self.stepper(
            f"time.sleep(0.5) or (x if os.path.exists(os.environ['DATA']) else {full})",
            6,
            resources={"gpu": 1},
        )
        self.assert_sick_worker_fails_no_trial("--gpus", "0")

    def test_a_config_that_fills_a_sound_gpu_is_infeasible(self):
        go = self.root / "go"
        full = f"while not os.path.exists('{go}'): time.sleep(0.01)\nraise RuntimeError('CUDA out of memory')"
        self.stepper(f"exec({full!r}) if x else 1", 2, resources={"gpu": 1}, **TWO)
        head = self.listen()
        self.start_worker("--gpus", "0")
        self.wait_for_trial(state="completed")  # which shows that the GPU is sound
        go.touch()
        self.assertIn("trial 1 is infeasible: it ran out of GPU memory", head.wait().err)
        self.assertEqual(ends(self.trial(1)), ["failed"])

    def test_a_sick_machine_fails_no_trial_though_its_script_exits_with_0(self):
        command = 'sleep 0.5; if [ -e "$DATA" ]; then ratchet report loss={x}; else echo no data; fi'
        self.stepper("", 6, trainable=None, command=command)
        self.assert_sick_worker_fails_no_trial()

    def test_a_sick_machine_fails_no_trial_though_it_had_done_well_and_has_gone(self):
        hang = "time.sleep(600 if x == 3 and os.environ['DATA'] == '/missing' else 0)"
        loss = f"1 if x == 0 else {hang} or {NEEDS_DATA}"
        self.stepper(loss, 4, max_failures=1, **FOUR)
        head = self.listen()
        sick = self.start_worker(env={"DATA": "/missing"})
        self.wait_for_status(
            lambda _: self.of_trials("state")[1:] == ["failed", "failed", "running"], "failures"
        )
        sick.kill()
        self.start_worker(env={"DATA": os.devnull})
        head.wait()
        self.assertEqual(self.of_trials("state"), ["completed"] * 4)

    def test_the_last_worker_that_can_ever_join_is_not_drained(self):
        self.write()
        cue = self.probe.cue("hold", step=1)
        head = self.start_head()
        cue.reached()
        self.assertIn("no other worker", self.ratchet("drain", self.dir, "w0", expect=2).err)
        cue.remove()
        head.wait()

    def test_a_real_bug_fails_on_every_worker_and_sets_none_aside(self):
        self.stepper("1 / 0", 3, max_failures=2)
        head = self.listen()
        self.start_worker(), self.start_worker()
        self.assertNotIn("set aside", head.wait(1).err)
        self.assertEqual(self.of_trials("failures"), [3] * 3)

    def test_a_sick_machine_fails_no_trial_when_its_scratch_folder_is_cleaned(self):
        self.stepper("time.sleep(0.02) or x", 6, 10, max_failures=0)
        scratch = self.root / "scratch"
        scratch.mkdir()
        head = self.start_head("--scratch", scratch)
        self.wait_for_trial(state="completed")
        for folder in scratch.iterdir():
            shutil.rmtree(folder, ignore_errors=True)
        head.wait()
        self.assertEqual(self.of_trials("state"), ["completed"] * 6)

    def test_a_sick_machine_fails_no_trial_for_want_of_descriptors(self):
        self.stepper(
            "",
            40,
            trainable=None,
            command="sleep 0.3; ratchet report loss={x}",
            resources={"cpu": 0.01},
            max_failures=0,
        )
        self.run_head(workers=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
        self.assertEqual(self.of_trials("state"), ["completed"] * 40)

    def test_a_trial_that_kills_its_worker_takes_no_neighbour_with_it(self):
        loss = "(time.sleep(0.2), os.kill(os.getppid(), 9), time.sleep(9)) if x else time.sleep(1) or 1"
        self.stepper(loss, 2, resources={"cpu": 0.5}, **TWO)
        self.run_head(workers=None)
        self.assertEqual(self.of_trials("state"), ["completed", "failed"])

    def test_a_drained_worker_hands_its_trial_back_and_gets_no_more(self):
        self.write(num_samples=2, max_concurrent=1)
        cue = self.probe.cue("await_notice", step=3)
        head = self.listen()
        self.start_worker("--name", "old-gpu")
        cue.reached()
        self.assertIn("no worker `nobody`", self.ratchet("drain", self.dir, "nobody", expect=2).err)
        self.ratchet("drain", self.dir, "old-gpu")
        self.wait_for_trial(state="pending")
        self.assertEqual(self.workers()["old-gpu"]["state"], "draining")
        cue.remove()
        self.start_worker()
        head.wait()
        trial = self.assert_completed(2, 6)["trials"][0]
        self.assertEqual((ends(trial), trial["cost"]["steps_repeated"]), (["paused", "finished"], 0))
        self.assertEqual([self.workers()["old-gpu"][key] for key in ("state", "trials")], ["gone", 1])


class Memory(StepperCase):
    GREEDY = "(b'x' * int(x * 300e6), time.sleep(600 if x else 1), 1)[2]"

    def test_a_trial_over_its_share_is_ended_and_its_neighbour_goes_on(self):
        self.stepper(self.GREEDY, 2, resources={"cpu": 0.5, "memory": "100M"}, max_failures=1, **TWO)
        for choice, attempts in (("reject", 1), ("fail", 2)):
            self.run_head("--fresh", "--set", f"on_out_of_memory={choice}", workers=None)
            self.assertEqual(
                [ends(t) for t in self.status()["trials"]], [["finished"], ["failed"] * attempts]
            )
            self.assertIn("its share is 100 MiB", self.trial(1)["error"])

    def test_memory_places_trials(self):
        self.write(num_samples=3, resources={"memory": "1G"})
        cue = self.probe.cue("hold", step=1)
        head = self.listen()
        self.start_worker("--memory", "2.5G", cpus=8)
        cue.reached(2)
        self.assertEqual(self.of_trials("state").count("running"), 2)
        cue.remove()
        head.wait()

    def test_a_share_that_is_no_size_or_fits_nowhere_is_refused(self):
        for size, cause in ((8, "with a unit"), ("900T", "memory")):
            self.write(resources={"memory": size})
            self.assertIn(cause, self.run_head(workers=None, expect=2).err)


class Hangs(StepperCase):
    def test_a_hung_step_does_not_outlast_the_budget_and_the_clock_runs_meanwhile(self):
        self.stepper("time.sleep(1e6 if n == 3 else 0) or 1", steps=5, budget={"time": "1h"})
        head = self.start_head()
        self.wait_for_trial(iteration=2)
        later = int(self.status()["elapsed_seconds"]) + 2
        self.ratchet("set", self.dir, f"budget.time={later}s")
        self.wait_for_status(lambda status: status["elapsed_seconds"] > later + 2, "the clock")
        wait_for(lambda: head.status is not None, "the end", patience=120)
        self.assertEqual((head.status, self.best()["value"]), (0, 1))


if __name__ == "__main__":
    main()

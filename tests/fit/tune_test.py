"""`ratchet::tune`, through the program tuning.cpp and the example."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import RATCHET, Case, ends, main
from processes import Command, wait_for

BUILD = RATCHET.parents[1]
TUNING = BUILD / "tests/fit/fit_tuning"
EXAMPLE = BUILD / "examples/in_process/in_process"

SUMS = [[x, [x, 2 * x, 3 * x, 4 * x]] for x in (1, 2, 3)]


class Tune(Case):
    def setUp(self):
        super().setUp()
        self.dir = self.root / "ratchet-results/sum"

    def program(self, *words, path=TUNING, **options):
        stem = self.root / "output" / str(len(self.commands))
        env = os.environ | {"TMPDIR": str(self.root / "tmp")}
        self.commands.append(Command([path, *words], stem, cwd=self.root, env=env, **options))
        return self.commands[-1]

    def printed(self, *words, **options):
        return json.loads(self.program(*words, **options).wait().out)

    def held(self, mode):
        """Starts the program, and returns once trial 0 is inside its third step."""
        (self.root / "hold").touch()
        program = self.program(mode)
        wait_for((self.root / "holding").exists, "the third step")
        self.wait_for_trial(checkpoint_iteration=2)
        return program

    def release(self):
        (self.root / "hold").unlink()

    def test_it_goes_on_from_its_mirror(self):
        program = self.held("mirror")
        self.wait_for_status(lambda status: status["mirror"]["lag_seconds"] == 0, "the mirror")
        program.kill()
        shutil.rmtree(self.dir)
        self.release()
        self.assertEqual(self.printed("mirror")["trials"], SUMS)
        self.assertEqual([attempt["from_iteration"] for attempt in self.trial()["attempts"]], [0, 2])

    def test_a_class_is_tuned_and_its_results_can_be_walked(self):
        printed = self.printed("class")
        self.assertEqual((printed["trials"], printed["best"], printed["finished"]), (SUMS, 1, True))
        self.assertEqual((Path(printed["checkpoint"]) / "sum").read_text(), "1")
        self.assertEqual(self.best()["config"], {"x": 1})
        self.assert_no_orphans()

    def test_a_killed_worker_is_replaced(self):
        program = self.held("class")
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.release()
        self.assertEqual(json.loads(program.wait().out)["trials"], SUMS)
        self.assertEqual(ends(self.trial()), ["worker_lost", "finished"])

    def test_ctrl_c_saves_and_ends_the_program_which_then_resumes(self):
        program = self.held("class")
        self.interrupt(program)
        self.assertEqual(program.wait(-signal.SIGINT).out, "")
        self.assertEqual(self.status()["state"], "interrupted")
        self.assert_no_orphans()
        self.release()
        self.assertEqual(self.printed("class")["trials"], SUMS)
        self.assertEqual(self.trial()["attempts"][1]["from_iteration"], 2)

    def test_the_callers_handlers_get_the_signal_and_stay(self):
        program = self.held("handlers")
        program.signal(signal.SIGTERM)
        results, handlers = map(json.loads, program.wait().out.splitlines())
        self.assertFalse(results["finished"])
        self.assertEqual(handlers, {"kept": True, "caught": signal.SIGTERM})

    def test_an_own_searcher_and_scheduler_outlive_a_kill(self):
        self.held("own").kill()
        self.assert_no_orphans()
        self.release()
        self.assertIn("resume it with the program that started it", self.program("class").wait(2).err)
        program = self.program("own").wait()
        self.assertIn("own searcher", program.err)
        self.assertEqual(
            json.loads(program.out)["trials"], [[9, [9, 18, 27, 36]], [7, [7, 14, 21, 28]], [5, [5]]]
        )
        self.assertEqual(self.trial(2)["state"], "early_stopped")

    def test_a_second_call_has_its_own_function_and_the_results_of_the_first(self):
        program = self.program("twice").wait()
        self.assertEqual(json.loads(program.out)["trials"], [[1, [11]], [2, [10]], [3, [9]]])
        self.assertEqual(program.err, "")

    def write_file(self):
        self.file.write_text(
            "{metric: sum, mode: max, search: grid, space: {x: {type: int, low: 1, high: 2}}}"
        )

    def test_arguments_and_relative_paths_mean_the_same_in_a_runner(self):
        self.write_file()
        (self.file.parent / "beside").write_text("100")
        printed = self.printed("file", "project/tune.json", "20", "", "é --worker", stdin=subprocess.DEVNULL)
        self.assertEqual((printed["trials"], printed["best"]), ([[1, [121]], [2, [122]]], 2))

    def test_best_says_why_there_is_none(self):
        self.write_file()
        printed = self.printed("file", "project/tune.json", "0")
        self.assertFalse(printed["finished"])
        self.assertIn("there is no file `beside`", printed["no_best"])

    def test_wrong_settings_are_all_named_before_anything_starts(self):
        lines = self.program("wrong").wait(2).err.splitlines()
        self.assertIn("Experiment: space.lr.low is 0, but a log range must be above 0", lines)
        self.assertTrue(any(line.startswith("Experiment: max_failures") for line in lines), lines)
        self.assertFalse(self.dir.parent.exists())

    def test_a_program_that_skips_the_call_the_second_time_is_told(self):
        self.assertIn("ended before it called ratchet::tune", self.program("once").wait(1).err)

    def test_the_example_finds_the_best_factor(self):
        if not EXAMPLE.exists():
            self.skipTest("the examples are not built")
        said = self.program(path=EXAMPLE).wait().out.split("The best factor is ")[1]
        self.assertAlmostEqual(float(said.split(",")[0]), 1.83, delta=0.1)
        self.dir = self.root / "ratchet-results/in_process"
        self.assertEqual(
            {trial["state"] for trial in self.status()["trials"]}, {"completed", "early_stopped"}
        )


if __name__ == "__main__":
    main()

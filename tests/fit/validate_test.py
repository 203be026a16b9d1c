"""`ratchet validate`, on trainables with known flaws."""

import json
import sys
from pathlib import Path

from harness import Case, main
from processes import wait_for

FLAWED = Path(__file__).resolve().with_name("flawed.py")


class Validate(Case):
    def flaws(self, flaws, steps=6, **settings):
        self.write(steps, trainable=[sys.executable, str(FLAWED)], env={"FLAWS": flaws}, **settings)

    def validate(self, verdict, *words):
        """Returns the last check."""
        valid = verdict in ("reproduced", "not_compared")
        self.command = self.ratchet("validate", self.file, "--json", *words, expect=0 if valid else 1)
        report = json.loads(self.command.out)
        self.assertEqual((report["valid"], report["verdict"]), (valid, verdict))
        self.assertEqual(list((self.root / "tmp").iterdir()), [])
        self.assert_no_orphans()
        self.checks = report["checks"]
        return self.checks[-1]

    def test_a_sound_cpp_trainable_passes(self):
        self.write()
        self.assertEqual(self.validate("reproduced")["steps_compared"], 3)
        self.assertRegex(
            self.ratchet("validate", self.file).out, r"checkpoint of iteration 2 is \d+ bytes .* ms"
        )
        self.assertFalse((self.root / "ratchet-results").exists())

    def test_an_unseeded_start_is_no_fault_and_neither_is_nan(self):
        self.flaws("unseeded_start")
        check = self.validate("reproduced")
        self.assertEqual((check["differences"], check["warnings"], check["checkpoint"]["files"]), ([], [], 1))
        self.assertGreater(check["checkpoint"]["bytes"], 20)

    def test_weights_without_the_optimiser(self):
        self.flaws("weights_only")
        (difference,) = self.validate("state_lost")["differences"]
        self.assertEqual((difference["metric"], difference["iteration"]), ("loss", 3))
        self.assertAlmostEqual(difference["expected"], (0.76 - 0.07 - 0.076) ** 2)
        self.assertAlmostEqual(difference["restored"], (0.76 - 0.076) ** 2)
        self.assertRegex(self.command.err, r"`loss` is not reproduced(.|\n)*optimiser")

    def test_chance_is_told_apart_and_hides_no_lost_state(self):
        self.flaws("noisy")
        self.validate("not_deterministic")
        self.assertIn("`loss`", self.command.err)
        self.flaws("noisy unseeded_start timed weights_only")
        self.assertEqual(self.validate("state_lost")["differences"][0]["metric"], "loss")

    def test_a_timing_beside_the_objective_may_vary(self):
        self.flaws("timed")
        self.assertEqual([each["metric"] for each in self.validate("reproduced")["differences"]], ["clock"])

    def test_a_later_config_shows_what_the_first_hides(self):
        space = {"momentum": {"type": "choice", "values": [0, 0.9]}}
        self.flaws("weights_only", space=space, search={"type": "grid", "first": [{"momentum": 0}]})
        self.validate("reproduced", "--configs", 1)
        self.assertEqual(self.validate("state_lost")["config"], {"momentum": 0.9})

    def test_infeasible_configs_are_passed_over(self):
        space = {"hopeless": {"type": "choice", "values": [True, False]}}
        self.flaws("", space=space, search={"type": "grid", "first": [{"hopeless": True}]})
        self.validate("reproduced", "--configs", 1)
        self.assertEqual([check["verdict"] for check in self.checks], ["not_compared", "reproduced"])
        self.assertIn(
            "infeasible",
            self.validate("failed", "--set", "space.hopeless=true", "--set", "search.first=[]")["reason"],
        )

    def test_nothing_to_restore(self):
        self.flaws("function")
        self.assertIn("plain function", self.validate("not_compared")["reason"])
        self.flaws("no_save")
        self.validate("not_saved")
        self.validate("not_compared", "--set", "checkpoint.every=never")

    def test_a_batch_job_or_a_script_with_an_image_is_not_run(self):
        job = {"run": "touch ran", "metric": None, "mode": None, "env": {"TOKEN": {"secret": True}}}
        for settings in (job, {"command": "touch ran", "image": "debian"}):
            self.write(trainable=None, **settings)
            self.assertIn("only the file was checked", self.validate("not_compared")["reason"])
            self.assertFalse((self.file.parent / "ran").exists())

    def test_no_step_is_taken_past_the_stop(self):
        self.flaws("", steps=2)
        check = self.validate("reproduced")
        self.assertEqual((check["checkpoint"]["iteration"], check["steps_compared"]), (1, 1))

    def test_steps_that_prove_little_are_a_warning(self):
        self.flaws("constant weights_only")
        self.assertIn("no metric changed", self.validate("reproduced")["warnings"][0])

    def test_a_missing_objective(self):
        self.flaws("misspelt")
        self.assertIn("`los`", self.validate("reproduced")["warnings"][0])
        self.assertIn("`los`", self.validate("failed", "--steps", 10)["reason"])

    def test_failures_give_their_cause(self):
        causes = {
            "crashes": "SIGABRT(.|\n)*last words",
            "links": "`latest` is a link",
            "keeps_path": r"load\(\)",
        }
        for flaw, cause in causes.items():
            self.flaws(flaw)
            self.assertRegex(self.validate("failed")["reason"], cause)
        self.flaws("hangs", step_timeout="0.1s")
        self.assertIn("step_timeout", self.validate("failed")["reason"])

    def test_ctrl_c_leaves_nothing(self):
        self.flaws("hangs")
        command = self.start("validate", self.file)
        wait_for((self.file.parent / "hanging").exists, "a step")
        self.interrupt(command)
        command.wait(130)
        self.assert_no_orphans()
        self.assertEqual(list((self.root / "tmp").iterdir()), [])

    def test_a_bad_file_is_bad_input(self):
        self.write(num_sample=3)
        self.assertIn("num_samples", self.ratchet("validate", self.file, expect=2).err)
        self.write(trainable="./unbuilt")
        self.assertIn("build it", self.ratchet("validate", self.file, expect=2).err)
        self.write(trainable=None)
        self.assertIn("trainable", self.ratchet("validate", self.file, expect=2).err)


if __name__ == "__main__":
    main()

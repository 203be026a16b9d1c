"""`ratchet backup` and `ratchet prune`."""

import signal
import tarfile
from pathlib import Path

from harness import X, main
from mirror_case import LARGE, MirrorCase, files_in
from processes import matching
from stepper_case import StepperCase


class Backup(MirrorCase):
    def test_copies_of_a_folder_that_saves_and_prunes_all_the_time_resume(self):
        self.write(
            steps=100_000, num_samples=2, space=X | LARGE | {"step_ms": 1}, checkpoint={"every": 1, "keep": 1}
        )
        head = self.listen(workers=2)
        self.wait_for_status(
            lambda s: [bool(t["checkpoint_iteration"]) for t in s["trials"]] == [True] * 2, "saves"
        )
        copies = [self.root / f"copy-{number}" for number in range(8)]
        for copy in copies:
            self.ratchet("backup", self.dir, copy)
        self.lose(head)
        for self.dir in copies[::3]:
            self.assertEqual(
                sorted(path.name for path in self.dir.iterdir()),
                ["experiment.db", "experiment.yaml", "trials"],
            )
            saved = [trial["checkpoint_iteration"] for trial in self.status()["trials"]]
            said = self.run_head("--set", f"stop.training_iteration={max(saved) + 50}", workers=2).err
            self.assertNotRegex(said, "damaged|set aside")
            trials = self.assert_sound()["trials"]
            self.assertEqual([trial["attempts"][-1]["from_iteration"] for trial in trials], saved)

    def test_a_copy_shares_no_file_and_replaces_nothing(self):
        self.write(space=LARGE)
        self.run_head()
        copy = self.root / "copy"
        self.ratchet("backup", self.dir, copy)
        self.assertEqual(files_in(copy / "trials"), files_in(self.dir / "trials"))
        self.assertEqual({path.stat().st_nlink for path in copy.rglob("*") if path.is_file()}, {1})
        matching(self.dir, "trials/0/checkpoints/6/*")[-1].rename(self.root / "taken")
        self.assertIn("checkpoints/6 is missing or damaged", self.ratchet("backup", self.dir, "second").err)
        self.assertIn("not an empty folder", self.ratchet("backup", self.dir, copy, expect=2).err)
        self.assertIn("inside", self.ratchet("backup", self.dir, self.dir / "copy", expect=2).err)
        self.assertIn(
            "no experiment", self.ratchet("backup", self.root / "none", self.root / "new", expect=2).err
        )

    def test_a_lasting_head_is_copied_with_its_queue(self):
        self.write()
        held = self.probe.cue("hold", step=4)
        head = self.start("head", "--dir", self.dir, "--workers", 1)
        self.ratchet("submit", self.file, "--head", self.dir)
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("backup", self.dir, self.root / "copy")
        self.lose(head)
        held.remove()
        self.dir = self.root / "copy"
        head = self.start("head", "--dir", self.dir, "--workers", 1)
        head.says("tune: finished")
        head.signal(signal.SIGTERM)
        head.wait(143)
        self.assert_completed(1, 6)
        self.assertEqual(self.probe.steps(0), [1, 2, 3, 4, 5, 6])

    def test_folders_of_the_first_format_are_copied_whole_and_left_as_they_are(self):
        with tarfile.open(Path(__file__).parents[1] / "formats/1/killed.tar.xz") as archive:
            archive.extractall(self.root / "old")
        databases = matching(self.root / "old", "**/experiment.db")
        self.assertGreater(len(databases), 3)
        before = files_in(self.root / "old")
        for number, database in enumerate(databases):
            self.ratchet("backup", database.parent, self.root / f"copy-{number}")
            self.assertEqual(
                self.ask("results", self.root / f"copy-{number}"), self.ask("results", database.parent)
            )
        self.assertEqual(files_in(self.root / "old"), before)


class Prune(MirrorCase, StepperCase):
    def saved_trials(self):
        on_disk = {int(path.parts[-3]) for path in matching(self.dir, "trials/*/checkpoints/*")}
        self.assertEqual(on_disk, {t["id"] for t in self.status()["trials"] if t["checkpoint_iteration"]})
        return on_disk

    def size(self):
        return sum(p.stat().st_size for p in matching(self.dir, "trials/*/checkpoints/**") if p.is_file())

    def test_it_keeps_the_best_and_says_what_it_frees(self):
        self.write(num_samples=6, space=X | LARGE)
        self.run_mirrored()
        model, size, results = self.model(self.dir), self.size(), self.results()
        top = [pick["trial"] for pick in self.best("--top", 3)["top"]]
        foreseen = self.ask("prune", self.dir, "--keep-trials", 3, "--dry-run")
        self.assertEqual(self.size(), size)
        self.assertEqual(self.ask("prune", self.dir, "--keep-trials", 3), foreseen | {"dry_run": False})
        self.assertEqual((self.saved_trials(), self.size()), (set(top), size - foreseen["bytes"]))
        self.assertRegex(
            self.ratchet("prune", self.dir, "--keep-trials", 0).out,
            r"Freed [\d.]+ KiB: 2 checkpoints of 2 trials",
        )
        self.assertIn("nothing to free", self.ratchet("prune", self.dir).out)
        self.assertEqual(
            (self.model(self.dir), self.results(), self.status()["state"]), (model, results, "finished")
        )
        self.assertNotIn("set aside", self.run_mirrored().err)
        self.assertEqual(
            sum(150_000 < path.stat().st_size < 250_000 for path in matching(self.mirror, "objects/*/*")), 1
        )

    def test_a_live_run_keeps_what_paused_trials_need_and_the_best_that_has_ended(self):
        first = [{"x": x} for x in (0.9, 0.6, 0.8, 0.7, 0.3)]
        self.write(steps=4, num_samples=5, space=X, search={"type": "random", "first": first})
        to_pause, leader = self.probe.cue("hold", trial=2, step=2), self.probe.cue("hold", trial=4, step=4)
        head = self.start_head()
        to_pause.reached()
        self.ratchet("trial", "pause", self.dir, 2)
        to_pause.remove()
        self.wait_for_trial(4, checkpoint_iteration=3)
        self.assertEqual(self.ask("prune", self.dir)["trials"], [0, 3])
        self.assertEqual(self.saved_trials(), {1, 2, 4})
        self.ratchet("trial", "resume", self.dir, 2)
        leader.remove()
        head.wait()
        self.assertEqual(self.assert_completed(5, 4)["cost"]["steps_repeated"], 0)

    def test_every_member_of_the_front_keeps_its_model(self):
        objectives = {"objectives": {"loss": "min", "size": "min"}, "metric": None, "mode": None}
        self.stepper("(x - 0.5) ** 2", trials=12, more='{"size": x}', **objectives)
        self.run_head()
        front = self.best()["front"]
        self.assertTrue(self.ask("prune", self.dir)["trials"])
        self.assertEqual(
            (self.best()["front"], self.saved_trials()), (front, {pick["trial"] for pick in front})
        )

    def test_with_repeats_the_best_config_keeps_its_runs(self):
        self.stepper("x + random.random() / 100", trials=4, repeats=2)
        self.run_head()
        best = self.best()
        self.ratchet("prune", self.dir)
        self.assertEqual((self.best(), len(self.saved_trials())), (best, 2))


if __name__ == "__main__":
    main()

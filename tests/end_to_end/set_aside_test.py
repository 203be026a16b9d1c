"""A database that is damaged, or behind its folder, costs no checkpoint and no log."""

import shutil

from harness import X, Case, main


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class SetAside(Case):
    def copy_database(self, source, target):
        target.mkdir(exist_ok=True)
        for path in target.glob("experiment.db*"):
            path.unlink()
        for path in source.glob("experiment.db*"):
            shutil.copy(path, target)

    def test_what_an_older_database_lacks_is_set_aside(self):
        self.write(num_samples=2, space=X)
        cue = self.probe.cue("hold", trial=0, step=3)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=2)
        head.kill()
        cue.remove()
        self.copy_database(self.dir, self.root / "backup")
        self.run_head()
        (self.dir / "trials/1/log.txt").write_text("of the first trial 1\n")
        (self.dir / "trials/0/checkpoints/mine").mkdir()
        last, later = (contents(self.dir / "trials" / name) for name in ("0/checkpoints/6", "1"))

        self.copy_database(self.root / "backup", self.dir)
        aside = self.dir / "set-aside/1"
        self.assertIn(f"set aside in {aside}\n", self.run_head().err)
        self.assertEqual(contents(aside / "trials/0/checkpoints/6"), last)
        self.assertEqual(contents(aside / "trials/1"), later)
        self.assertTrue((self.dir / "trials/0/checkpoints/mine").exists())
        self.assertNotIn("of the first", self.ratchet("logs", self.dir, 1).out)
        self.assertEqual([trial["checkpoint_iteration"] for trial in self.status()["trials"]], [6, 6])
        self.assertNotIn("set aside", self.run_head().err)

    def test_a_database_whose_journal_is_damaged_costs_no_checkpoint(self):
        self.write(num_samples=1, space=X)
        cue = self.probe.cue("hold", trial=0, step=3)
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=2)
        head.kill()
        cue.remove()
        saved = contents(self.dir / "trials/0/checkpoints/2")
        self.assertTrue(saved)
        journal = self.dir / "experiment.db-wal"
        journal.write_bytes(b"x" * journal.stat().st_size)
        self.run_head()
        self.assertEqual(contents(self.dir / "set-aside/1/trials/0/checkpoints/2"), saved)

    def test_a_database_without_trials_replaces_nothing(self):
        self.write(num_samples=2, space=X)
        head = self.listen()
        self.interrupt(head)
        head.wait(None)
        self.copy_database(self.dir, self.root / "backup")
        self.run_head()
        for number in (1, 2):
            before = contents(self.dir / "trials")
            self.copy_database(self.root / "backup", self.dir)
            self.run_head()
            self.assertEqual(contents(self.dir / f"set-aside/{number}/trials"), before)

    def test_a_checkpoint_that_differs_from_its_row_is_set_aside(self):
        self.write(2)
        self.run_head()
        checkpoint = self.dir / "trials/0/checkpoints/2"
        next(path for path in checkpoint.iterdir() if path.is_file()).write_text("saved again later")
        before = contents(checkpoint)
        self.write(4)
        self.assertIn(f"set aside in {self.dir}/set-aside/1\n", self.run_head().err)
        self.assertEqual(contents(self.dir / "set-aside/1/trials/0/checkpoints/2"), before)

    def test_a_sound_checkpoint_of_an_earlier_head_is_pruned(self):
        for steps in (2, 6):
            self.write(steps)
            self.run_head()
        self.assertNotIn("2", self.checkpoints())
        self.assertFalse((self.dir / "set-aside").exists())


if __name__ == "__main__":
    main()

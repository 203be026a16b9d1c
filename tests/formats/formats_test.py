"""Every released format keeps opening.

Each `experiment` in a numbered folder here was written by the release that brought that format, from
tune.yaml, and its head was killed in the middle of a trial. The results.jsonl beside it is what that
release exported. Never change them. The folder `ties` is of format 1, from ties.yaml, and its scheduler
promoted every trial that tied.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import Case, ends, main

HERE = Path(__file__).resolve().parent


class Formats(Case):
    def restore(self, kept):
        shutil.rmtree(self.dir, ignore_errors=True)
        shutil.copytree(kept / "experiment", self.dir)
        self.file = HERE / "tune.yaml"

    def test_each_opens_whole_and_resumes(self):
        folders = sorted(path.parent for path in HERE.glob("[0-9]*/experiment"))
        self.assertEqual(folders[0].name, "1")
        for kept in folders:
            self.restore(kept)
            before = [json.loads(line) for line in (kept / "results.jsonl").read_text().splitlines()]
            self.assertEqual(self.results(), before)
            self.assertEqual(self.status()["state"], "interrupted")
            self.best("--out", self.root / f"best-{kept.name}")

            self.run_head()
            after = self.results()
            self.assertEqual(after[: len(before)], before)
            trials = self.status()["trials"]
            self.assertEqual(len(trials), 9)
            self.assertEqual(ends(trials[6]), ["head_lost", "finished"])
            self.assertEqual(trials[6]["attempts"][1]["from_iteration"], 1)
            for result in after:
                expected = (1 - result["config"]["rate"]) ** result["iteration"]
                self.assertAlmostEqual(result["metrics"]["loss"], expected, places=12)

    def test_one_whose_scheduler_had_other_rules_resumes(self):
        self.restore(HERE / "ties")
        self.file = HERE / "ties.yaml"
        before = [json.loads(line) for line in (HERE / "ties/results.jsonl").read_text().splitlines()]
        self.run_head("--set", "num_samples=30")
        after = self.results()
        self.assertEqual(after[: len(before)], before)
        trials = self.status()["trials"]
        self.assertEqual(len(trials), 30)
        self.assertGreater(trials[7]["iteration"], 1)  # it was training when the head died
        self.assertEqual({trial["state"] for trial in trials}, {"completed", "paused"})
        for trial in trials:
            losses = [result["metrics"]["loss"] for result in after if result["trial"] == trial["id"]]
            self.assertEqual(losses, [0.5 ** (step + 1) for step in range(trial["iteration"])])

    def test_a_newer_one_is_refused_untouched(self):
        self.restore(HERE / "1")
        with closing(sqlite3.connect(self.dir / "experiment.db")) as database:
            database.execute("PRAGMA user_version = 1000")

        def contents():
            return {path: path.read_bytes() for path in self.dir.rglob("*") if path.is_file()}

        before = contents()
        self.assertIn("newer Ratchet", self.run_head(expect=2).err)
        self.assertIn("newer Ratchet", self.ratchet("status", self.dir, expect=2).err)
        self.assertEqual(contents(), before)


if __name__ == "__main__":
    main()

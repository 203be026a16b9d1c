"""The folders that freeze.py got from each release are read, migrated and resumed. Never edit an archive."""

import csv
import fnmatch
import io
import itertools
import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from harness import BUILD, Case, main
from processes import wait_for

ARCHIVES = sorted(Path(__file__).resolve().parent.glob("[0-9]*/killed.tar.xz"))
FAULTY_DISK = os.environ.get("FAULTY_DISK", BUILD / "tests/disk_faults/libfaulty_disk.so")
SWEEPS = ["bayes-promote", "tpe-pbt", "sobol-median", "random-asha", "grid-fifo"]
WRITTEN_AT = "/tmp/frozen"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def changed(folder, before):
    after = contents(folder)
    return {path.name for path in before | after if before.get(path) != after.get(path)}


def part_of(new, old):
    """`new` without the keys that `old` lacks, since a later release may say more."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: part_of(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [part_of(*pair) for pair in zip(new, old)]
    return new


class KilledFolders(Case):
    def unpack(self, archive, name):
        self.place = self.root / "frozen"
        shutil.rmtree(self.place, ignore_errors=True)
        with tarfile.open(archive) as opened:
            opened.extractall(self.place)
        # Readers of the present format share SQLite's index with a head. It holds no data.
        self.may_change = {"experiment.db-shm"} if archive == ARCHIVES[-1] else set()
        self.dir, self.file = self.place / name, self.place / f"{name}.yaml"

    def each_sweep(self):
        self.assertTrue(ARCHIVES)
        for archive, name in itertools.product(ARCHIVES, SWEEPS):
            self.unpack(archive, name)
            yield name

    def said(self, name):
        return (self.place / name).read_text().replace(WRITTEN_AT, str(self.place))

    def format(self):
        shutil.copytree(self.dir, self.root / "copy", ignore=shutil.ignore_patterns("*.sock"))
        with closing(sqlite3.connect(self.root / "copy/experiment.db")) as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            (version,) = database.execute("PRAGMA user_version").fetchone()
        shutil.rmtree(self.root / "copy")
        return version

    def assert_reads_as_it_did(self, name, prefix=()):
        for command in ("status", "best"):
            old = json.loads(self.said(f"{name}.{command}"))
            new = json.loads(self.ratchet(command, self.dir, "--json", prefix=prefix).out)
            self.assertEqual(part_of(new, old), old)
        table = self.ratchet("results", self.dir, "--format", "csv", prefix=prefix).out
        old = list(csv.DictReader(io.StringIO(self.said(f"{name}.results"))))
        self.assertEqual(part_of(list(csv.DictReader(io.StringIO(table))), old), old)

    def assert_resumes(self, name):
        before = json.loads(self.said(f"{name}.status"))["trials"]
        self.run_head(workers=2)
        status, results = self.status(), self.results()
        trials = status["trials"]
        self.assertEqual(status["state"], "finished")
        self.assertEqual(sum(trial["parent"] is None for trial in trials), 8)
        self.assertEqual([trial["failures"] for trial in trials], [0] * len(trials))
        self.assertIn(("completed", 6), [(trial["state"], trial["iteration"]) for trial in trials])
        for old, new in zip(before, trials):
            self.assertEqual(new["config"], old["config"])
            if old["state"] in ("completed", "early_stopped"):
                self.assertEqual((new["state"], new["iteration"]), (old["state"], old["iteration"]))
        for trial in trials:
            history = [result for result in results if result["trial"] == trial["id"]]
            self.assertEqual([result["iteration"] for result in history], [*range(1, trial["iteration"] + 1)])
            losses = [1] + [result["metrics"]["loss"] for result in history]
            if trial["parent"] is None:
                for earlier, later in itertools.pairwise(losses):
                    self.assertAlmostEqual(later / earlier, 1 - trial["config"]["rate"])
        if name.startswith("grid"):
            self.assertEqual(len({json.dumps(trial["config"], sort_keys=True) for trial in trials}), 8)
        if not name.endswith("promote"):
            self.assertNotIn("paused", [trial["state"] for trial in trials])

    def test_readers_give_the_old_answers_and_change_nothing(self):
        for name in self.each_sweep():
            self.assertGreater((self.dir / "experiment.db-wal").stat().st_size, 0)
            before = contents(self.dir)
            self.assert_reads_as_it_did(name)
            self.ratchet("logs", self.dir, 0)
            self.ratchet("results", self.dir, "--out", self.root / f"{name}.html")
            self.assertLessEqual(changed(self.dir, before), self.may_change)

    def test_a_read_only_folder_is_read(self):
        remount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        for name in self.each_sweep():
            prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", remount, self.dir]
            if self.ratchet("--version", prefix=prefix, expect=None).status != 0:
                self.skipTest("this user cannot make a mount namespace")
            self.assert_reads_as_it_did(name, prefix)

    def test_each_resumes(self):
        for name in self.each_sweep():
            self.assert_resumes(name)

    def test_one_that_was_changed_and_steered_reads_as_it_did_and_resumes(self):
        for archive in ARCHIVES[1:]:
            self.unpack(archive, "steered")
            self.assert_reads_as_it_did("steered")
            before = self.status()["trials"]
            self.run_head(workers=2)
            status = self.status()
            trials = status["trials"]
            self.assertEqual([t["config"] for t in trials[: len(before)]], [t["config"] for t in before])
            self.assertEqual((status["state"], {t["revision"] for t in trials}), ("finished", {0, 1}))
            self.assertEqual(sum(trial["repeat_of"] is None for trial in trials), 17)
            self.assertIn(1, [trial["repeat_of"] for trial in trials])
            self.assertIn("forget", trials[0]["reason"])
            self.assertLessEqual(max(member["values"]["cost"] for member in self.best()["front"]), 4)
        self.assertEqual(self.format(), len(ARCHIVES))  # so the newest format has an archive

    def test_a_refused_run_leaves_the_old_format(self):
        self.unpack(ARCHIVES[0], "grid-fifo")
        self.run_head("--set", "metric=other", expect=2)
        self.assertEqual(self.format(), 1)
        self.assert_reads_as_it_did("grid-fifo")

    def test_another_command_is_not_taken_for_that_of_the_old_results(self):
        self.unpack(ARCHIVES[0], "grid-fifo")
        shutil.copy(self.place / "train.py", self.place / "other.py")
        self.assertIn("`trainable`", self.run_head("--set", "trainable.1=other.py", expect=2).err)
        self.assertIn("`env.MODEL`", self.run_head("--set", "env.MODEL=large", expect=2).err)
        self.assert_reads_as_it_did("grid-fifo")
        self.run_head("--set", "trainable.1=other.py", "--keep-results")
        self.assertEqual({trial["revision"] for trial in self.status()["trials"]}, {0, 1})

    def test_a_kill_at_any_point_of_the_migration_loses_nothing(self):
        name, seen = "bayes-promote", set()
        for number in itertools.count(1):
            self.unpack(ARCHIVES[0], name)
            before = self.results()
            log = self.root / f"calls-{number}"
            fault = {"ROOT": self.dir, "LOG": log, "PATTERN": "* ./experiment.db*", "NUMBER": number}
            env = {f"FAULT_{key}": str(value) for key, value in (fault | {"EFFECT": "death"}).items()}
            self.run_head(workers=0, expect=-9, env=env, prefix=["env", f"LD_PRELOAD={FAULTY_DISK}"])
            self.assertEqual(self.results(), before)
            stage = (self.format(), fnmatch.filter(log.read_text().splitlines(), "fault *")[0])
            if stage not in seen:
                self.assert_resumes(name)
            seen.add(stage)
            if stage[0] > 1 and stage[1].endswith("sync ./experiment.db"):  # the log has been copied back
                break
        self.assertIn((1, "fault write ./experiment.db-wal"), seen)

    def unpack_queue(self, archive):
        self.unpack(archive, "queue")
        listing = self.dir / "queue.json"
        listing.write_text(self.said("queue/queue.json"))
        return listing

    def states(self):
        entries = json.loads(self.ratchet("queue", self.dir, "--json").out)["entries"]
        return {entry["name"]: entry["state"] for entry in entries}

    def test_a_queue_is_read_unchanged_and_goes_on(self):
        for archive in ARCHIVES:
            self.unpack_queue(archive)
            before, old = contents(self.dir), json.loads(self.said("queue.entries"))
            self.assertEqual(part_of(json.loads(self.ratchet("queue", self.dir, "--json").out), old), old)
            self.assertLessEqual(changed(self.dir, before), self.may_change)

            head = self.start("head", "--dir", self.dir, "--workers", 1)
            wait_for(lambda: self.states()["grid-fifo"] == "finished", "the sweep to finish")
            ended = {"done": "finished", "broken": "failed", "dropped": "cancelled", "grid-fifo": "finished"}
            self.assertEqual(self.states(), ended | {"large": "waiting"})
            trials = json.loads(self.ratchet("status", self.dir / "grid-fifo", "--json").out)["trials"]
            self.assertEqual(
                [(trial["state"], trial["iteration"]) for trial in trials], [("completed", 6)] * 8
            )
            head.kill()

    def test_a_credential_in_an_entry_that_has_ended_is_erased(self):
        self.unpack_queue(ARCHIVES[0])
        done = self.dir / "done"
        with closing(sqlite3.connect(done / "experiment.db")) as database, database:
            database.execute("UPDATE settings SET yaml = yaml || ?", ["\nenv: {PGPASSWORD: FAKE-one}\n"])
        (done / "trials/0").mkdir(parents=True, exist_ok=True)
        (done / "trials/0/log.txt").write_text("the password is FAKE-one\n")
        self.start("head", "--dir", self.dir, "--workers", 0).says("add work with")
        self.assertEqual([path for path, data in contents(done).items() if b"FAKE-one" in data], [])
        self.assertEqual(self.states()["done"], "finished")

    def test_a_retry_that_an_old_head_had_only_noted_is_made(self):
        listing = self.unpack_queue(ARCHIVES[0])
        queue = json.loads(listing.read_text())
        queue["entries"][1].update(retry_failed=True, ended=False)
        listing.write_text(json.dumps(queue))
        (self.place / "mended").touch()
        self.start("head", "--dir", self.dir, "--workers", 1)
        wait_for(lambda: self.states()["broken"] == "finished", "the job to be tried again")

    def test_a_newer_queue_is_refused_untouched(self):
        listing = self.unpack_queue(ARCHIVES[0])
        listing.write_text(json.dumps(json.loads(listing.read_text()) | {"format": 1000}))
        before = contents(self.dir)
        self.assertIn("newer Ratchet", self.ratchet("head", "--dir", self.dir, expect=2).err)
        self.assertIn("newer Ratchet", self.ratchet("queue", self.dir, expect=2).err)
        self.assertLessEqual(changed(self.dir, before), self.may_change)


if __name__ == "__main__":
    main()

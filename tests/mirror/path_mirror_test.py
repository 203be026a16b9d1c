"""A mirror in a folder, where a test can see and damage each object."""

import json
import shutil
import signal
import sqlite3
from pathlib import Path

from harness import X, main
from mirror_case import LARGE, Contract, MirrorCase, files_in
from processes import descendants, matching, send, wait_for

PROMOTE = {"type": "asha", "variant": "promote", "grace_period": 2, "reduction_factor": 2}


def rows_of(folder):
    with sqlite3.connect(f"file:{folder}/experiment.db?mode=ro", uri=True) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: sorted(database.execute(f"SELECT * FROM {name}"), key=repr) for name in tables}


class PathMirror(Contract, MirrorCase):
    def cut_off(self):
        self.mirror.rename(self.root / "unmounted")

    def reconnect(self):
        (self.root / "unmounted").rename(self.mirror)

    def objects(self):
        return matching(self.mirror, "objects/*/*")

    def lose_at_step_6(self):
        """The mirror then has states from before and after iteration 3."""
        self.write(steps=8, space=LARGE)
        first, second = self.probe.cue("hold", step=4), self.probe.cue("hold", step=6)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(3)
        first.remove()
        self.wait_for_mirrored_checkpoint(5)
        self.lose(head)
        second.remove()

    def test_a_run_that_cannot_complete_its_mirror_fails_and_the_next_completes_it(self):
        self.write(notify={"command": "cat >>events"})
        held = self.probe.cue("hold", step=3)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(2)
        self.cut_off()
        held.remove()
        self.assertIn("could not be completed", head.wait(1).err)
        self.assertEqual(json.loads(self.file.with_name("events").read_text())["event"], "failed")
        self.assertGreater(self.assert_completed(1, 6)["mirror"]["lag_seconds"], 0)
        self.reconnect()
        self.run_mirrored()
        self.assertEqual(self.ask("results", self.mirror), self.results())
        events = self.file.with_name("events").read_text().splitlines()
        self.assertEqual([json.loads(line)["event"] for line in events], ["failed", "finished"])

    def test_an_old_head_stops_when_its_emptied_mirror_is_used_anew(self):
        self.write(steps=1)
        self.run_mirrored()
        self.write(steps=100_000, space={"step_ms": 20})
        old = self.start_mirrored("--set", "space.step_ms={type: constant, value: 20, was: 0}")
        self.wait_for_mirror(lambda status: status["trials"][0]["iteration"] > 1, "the second term")
        old.signal(signal.SIGSTOP)
        shutil.rmtree(self.mirror)
        self.dir = self.root / "new"
        self.write(name="new")
        self.run_mirrored()
        old.signal(signal.SIGCONT)
        old.wait(1)
        self.assertEqual(self.ask("results", self.mirror), self.results())
        self.run_mirrored()

    def test_objects_that_vanish_during_a_run_are_sent_again(self):
        self.write(num_samples=2, space=X | LARGE)
        held = self.probe.cue("hold", trial=1)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(6)
        for path in self.objects():
            path.unlink(missing_ok=True)
        held.remove()
        self.assertIn("sent again", head.wait().err)
        before = files_in(self.dir / "trials")
        shutil.rmtree(self.dir)
        self.assertNotIn("damaged", self.run_mirrored().err)
        self.assertEqual(files_in(self.dir / "trials"), before)

    def test_a_checkpoint_that_proves_damaged_after_the_start_is_dropped(self):
        self.write(num_samples=2, space=X | LARGE)
        self.run_mirrored()
        best = self.best()
        model = max(files_in(Path(best["checkpoint"])).values(), key=len)
        (path,) = [path for path in self.objects() if path.read_bytes() == model]
        path.write_bytes(model[::-1])
        shutil.rmtree(self.dir)
        self.assertIn("is lost", self.run_mirrored().err)
        self.assertEqual(self.best()["unsaved"]["trial"], best["trial"])
        self.assertEqual(self.model(self.mirror), self.model(self.dir))

    def test_a_head_that_is_refused_its_port_leaves_the_live_one_alone(self):
        self.write()
        held = self.probe.cue("hold", step=3)
        head = self.listen("--mirror", self.mirror, workers=1)
        self.wait_for_mirrored_checkpoint(2)
        address = json.loads((self.dir / "join.json").read_text())["address"].removeprefix("tcp://")
        self.ratchet(
            "run", self.file, "--dir", "second", "--mirror", self.mirror, "--listen", address, expect=2
        )
        held.remove()
        head.wait()

    def test_every_table_is_restored_through_changes_of_settings_and_restarts(self):
        self.write(steps=8, num_samples=6, space=X, scheduler=PROMOTE, search="tpe")
        self.run_mirrored()
        self.ratchet("trial", "forget", self.dir, 1)
        held = self.probe.cue("await_notice", trial=7)
        head = self.start_mirrored("--set", "num_samples=9")
        self.wait_for_mirror(lambda status: len(status["trials"]) > 7, "trial 7")
        self.ratchet("set", self.dir, "require={loss: {at_most: 5}}")
        self.ratchet("trial", "add", self.dir, "x=0.3")
        held.remove()
        head.wait()
        rows = rows_of(self.dir)
        self.assertTrue(rows["notes"] and rows["requests"])
        shutil.rmtree(self.dir)
        self.run_mirrored("--set", "num_samples=9")
        restored = rows_of(self.dir)
        self.assertLessEqual(set(rows["notes"]), set(restored["notes"]))
        for table in ("experiment", "machines", "notes", "track_records"):  # any new head changes these
            del rows[table], restored[table]
        self.assertEqual(restored, rows)

    def test_paused_trials_and_clones_get_their_checkpoints_when_they_need_them(self):
        pbt = {"type": "pbt", "perturbation_interval": 2}
        for number, scheduler in enumerate((PROMOTE, pbt)):
            self.dir, self.mirror = self.root / f"dir-{number}", self.root / f"mirror-{number}"
            self.write(steps=6, num_samples=6, space=X | LARGE, scheduler=scheduler)
            self.run_mirrored("--set", "budget.iterations=12")
            shutil.rmtree(self.dir)
            self.assertNotIn("damaged", self.run_mirrored(workers=2).err)
            status = self.assert_sound()
            self.assertEqual(status["cost"]["steps_repeated"], 0)
            self.assertIn("completed", {trial["state"] for trial in status["trials"]})

    def test_a_damaged_segment_is_reported_and_an_older_state_is_used(self):
        self.lose_at_step_6()
        for path in matching(self.mirror, "states/*/*")[-2:]:
            path.write_bytes(path.read_bytes().replace(b"format", b"formal"))
        self.assertIn(f"{path.relative_to(self.mirror)}", self.run_mirrored().err)
        self.assert_completed(1, 8)

    def test_damaged_checkpoints_are_reported_and_never_loaded(self):
        self.lose_at_step_6()
        first, *others = [path for path in self.objects() if 150_000 < path.stat().st_size < 250_000]
        first.unlink()
        for path in others:
            path.write_bytes(path.read_bytes()[::-1])
        self.assertIn("missing or damaged", self.run_mirrored().err)
        self.assert_completed(1, 8)

    def test_any_one_object_of_a_finished_run_may_go(self):
        self.write(num_samples=2, space=X)
        held = self.probe.cue("hold", trial=1)
        head = self.start_mirrored()
        self.wait_for_mirrored_checkpoint(6)
        held.remove()
        head.wait()
        for path, bytes_ in files_in(self.mirror).items():
            (self.mirror / path).unlink()
            self.assertEqual(self.ask("status", self.mirror)["trials"][0]["iteration"], 6, path)
            (self.mirror / path).write_bytes(bytes_)

    def test_a_mirror_with_no_whole_state_is_not_taken_for_an_empty_one(self):
        self.write()
        self.run_mirrored()
        objects = [path.relative_to(self.mirror) for path in self.objects()]
        for name in objects:
            (self.mirror / name).unlink()
        before, kept = files_in(self.mirror), self.dir.rename(self.root / "kept")
        self.assertIn("no whole state", self.run_mirrored(expect=1).err)
        self.assertEqual((files_in(self.mirror), self.dir.exists()), (before, False))
        shutil.rmtree(self.mirror / "states")
        (self.mirror / next(name for name in objects if not name.name.startswith("00000001-"))).write_bytes(
            b""
        )
        self.assertIn("lost all of its states", self.run_mirrored(expect=1).err)
        kept.rename(self.dir)
        self.run_mirrored()
        self.assertEqual(self.model(self.mirror), self.model(self.dir))

    def test_what_is_not_this_experiment_s_mirror_is_refused_untouched(self):
        self.write()
        self.run_mirrored()
        before = files_in(self.mirror)
        self.assertIn("--fresh needs a new one", self.run_mirrored("--fresh", expect=2).err)
        own, self.dir = self.dir, self.root / "other"
        for words, cause in [
            (("--set", "name=other"), "is that of the experiment `tune`"),
            (("--set", "env.RATE=2"), "come from other code"),
            (("--set", "seed=7"), "seed"),
        ]:
            self.assertIn(cause, self.run_mirrored(*words, expect=2).err)
        self.assertIn(
            "one experiment", self.ratchet("head", "--dir", self.dir, "--mirror", self.mirror, expect=2).err
        )
        self.assertFalse(self.dir.exists())
        self.run_head()
        self.assertIn("another experiment", self.run_mirrored(expect=2).err)
        self.assertIn(
            "give that as --mirror", self.ratchet("run", self.file, "--dir", self.mirror, expect=2).err
        )
        self.assertIn("only `status`", self.ratchet("set", self.mirror, "num_samples=3", expect=2).err)
        self.assertEqual(files_in(self.mirror), before)
        for place, cause in [
            (self.file.parent, "is no mirror"),
            (own, "give it as --dir"),
            (self.dir / "copy", "inside each other"),
            ("host:copy", "write a path"),
            ("s3://key:hush@bucket/a", "not in the URL"),
            ("s3://bucket//a", "write a path"),
            ("ssh://host:x/a", "write a path"),
            ("http://bucket/a", "write a path"),
        ]:
            said = self.run_head("--mirror", place, expect=2).err
            self.assertIn(cause, said)
            self.assertNotIn("hush", said)

    def test_an_older_copy_of_the_folder_does_not_replace_the_mirror(self):
        self.write()
        self.run_mirrored()
        shutil.copytree(self.dir, self.root / "copy")
        self.run_mirrored("--set", "stop.training_iteration=9")
        self.dir, before = self.root / "copy", files_in(self.mirror)
        self.run_mirrored(expect=1)
        self.assertEqual(files_in(self.mirror), before)

    def test_unchanged_files_are_sent_once_and_old_ones_are_pruned(self):
        script = """
            head -c 3000000 /dev/urandom >"$RATCHET_CHECKPOINT_DIR/frozen"
            for epoch in 1 2 3 4; do
              until [ -e "go-$epoch" ]; do sleep 0.02; done
              head -c 1000000 /dev/urandom >"$RATCHET_CHECKPOINT_DIR/weights"
              ratchet report loss=-$epoch
            done"""
        self.write(
            trainable=None, command=script, stop=None, checkpoint={"every": 1, "keep": 1, "saved": "before"}
        )
        head = self.start_mirrored()
        sent = set()
        for epoch in range(1, 5):
            self.file.with_name(f"go-{epoch}").touch()
            self.wait_for_mirrored_checkpoint(epoch)
            sent = sent or set(files_in(self.mirror))
        head.wait()
        large = {path.relative_to(self.mirror): path.stat().st_size for path in self.objects()}
        large = {name: size for name, size in large.items() if size >= 1_000_000}
        self.assertEqual(sorted(large.values()), [1_000_000, 3_000_000])
        self.assertEqual([size for name, size in large.items() if name in sent], [3_000_000])

    def test_no_key_or_secret_reaches_the_mirror_and_a_restored_head_has_new_keys(self):
        self.write(env={"API_TOKEN": "open-sesame-0123"})
        held = self.probe.cue("hold", step=3)
        head = self.listen("--mirror", self.mirror)
        old_worker = self.start_worker(join=shutil.copy(self.dir / "join.json", self.root / "old.json"))
        self.wait_for_mirrored_checkpoint(2)
        keys = [json.loads((self.dir / name).read_text()) for name in ("join.json", "head-keys.json")]
        hidden = {value for file in keys for name, value in file.items() if "key" in name or "secret" in name}
        self.assertGreaterEqual(len(hidden), 2)
        everything = b"".join(files_in(self.mirror).values())
        self.assertEqual(
            [text for text in {*hidden, "open-sesame-0123"} if str(text).encode() in everything], []
        )
        self.lose(head)
        send([old_worker.pid, *descendants(old_worker.pid)], signal.SIGSTOP)
        held.remove()

        head = self.listen("--mirror", self.mirror)
        self.assertFalse([text for text in hidden if str(text) in (self.dir / "join.json").read_text()])
        self.start_worker()
        head.wait()
        self.assertEqual(self.assert_completed(1, 6)["trials"][0]["attempts"][0]["end"], "head_lost")

    def test_a_lasting_head_is_restored_with_its_whole_queue(self):
        def start():
            head = self.start("head", "--dir", self.dir, "--workers", 1, "--mirror", self.mirror)
            head.says("add work with")
            return head

        head = start()
        self.write(steps=2, name="done", space=LARGE)
        self.ratchet("submit", self.file, "--head", self.dir, "--wait")
        model = self.model(self.dir / "done")
        self.ratchet("submit", self.file, "--head", self.dir, "--wait", "--fresh")
        held = self.probe.cue("hold", step=4)
        for name in ("running", "waiting"):
            self.write(name=name)
            self.ratchet("submit", self.file, "--head", self.dir)
            held.reached()
        self.wait_for_mirrored_checkpoint(3, entry="/running")
        self.wait_for_mirror(lambda status: status["name"] == "waiting", "the newest entry")
        self.lose(head)
        held.remove()

        head = start()
        wait_for(
            lambda: [e["state"] for e in self.ask("queue", self.dir)["entries"]] == ["finished"] * 3,
            "the queue",
        )
        attempts = self.ask("status", self.dir / "running")["trials"][0]["attempts"]
        self.assertEqual([attempt["from_iteration"] for attempt in attempts], [0, 3])
        wait_for((self.dir / "done.old-1/trials/0/checkpoints/2").exists, "the last checkpoint")
        self.assertEqual(self.model(self.dir / "done.old-1"), model)
        head.signal(signal.SIGTERM)
        head.wait(143)
        self.assertEqual(self.ask("status", self.mirror / "waiting")["state"], "finished")


if __name__ == "__main__":
    main()

"""A lasting head: `head`, `submit`, `queue` and `cancel`."""

import json
import shutil
import signal
import socket

from harness import Case, ends, main
from processes import wait_for


class Queue(Case):
    def setUp(self):
        super().setUp()
        self.head = self.root / "the head"

    def start_queue(self, *words, workers=1):
        head = self.start("head", "--dir", self.head, "--workers", workers, "--worker-timeout", "60s", *words)
        head.says("add work with")
        return head

    def job(self, name, run, **settings):
        file = self.file.with_name(f"{name}.yaml")
        file.write_text(json.dumps({"run": run, "max_failures": 0} | settings))
        return file

    def submit(self, file, *words, expect=0):
        return self.ratchet("submit", file, "--head", self.head, *words, expect=expect)

    def entries(self):
        queue = json.loads(self.ratchet("queue", self.head, "--json").out)
        self.commands.pop()
        return {entry["name"]: entry for entry in queue["entries"]}

    def wait_for_entry(self, name, state, waiting=""):
        def look():
            entry = self.entries()[name]
            return entry if entry["state"] == state and waiting in (entry["waiting"] or "") else None

        return wait_for(look, f"{name} to be {state} {waiting}")

    def submit_probe(self, *words, **settings):
        self.write(**settings)
        self.dir = self.head / "tune"
        return self.submit(self.file, *words)

    def test_wait_exits_with_the_status_of_the_job(self):
        self.start_queue()
        good = self.job("good", "echo $WORD", env={"WORD": "héllo"}, description="<b>", tags=["a", "b"])
        self.assertEqual(json.loads(self.submit(good, "--wait", "--json").out)["state"], "finished")
        self.assertEqual(self.ratchet("logs", self.head / "good").out, "héllo\n")
        self.submit(self.job("bad", "echo oh; exit 7"), "--wait", expect=7)
        self.submit(self.job("missing", "no-such-program"), "--wait", expect=127)

        entries = self.entries()
        self.assertEqual(
            [(e["state"], e["exit_status"]) for e in entries.values()],
            [("finished", 0), ("failed", 7), ("failed", 127)],
        )
        self.assertEqual((entries["good"]["description"], entries["good"]["tags"]), ("<b>", ["a", "b"]))
        self.assertIn("no-such-program", entries["missing"]["error"])
        self.assertEqual(json.loads(self.ratchet("status", self.head, "--json").out)["name"], "missing")

    def test_a_job_without_a_program_file_leaves_its_hash_to_no_other(self):
        self.start_queue()
        self.submit(self.job("plain", "echo hi"), "--wait")
        self.dir = self.head / "plain"
        of_no_file = self.trial()["attempts"][0]["program"]
        self.submit_probe("--wait")
        self.assertNotEqual(self.trial()["attempts"][0]["program"], of_no_file)

    def test_each_entry_says_why_it_waits_and_holds_up_no_other(self):
        self.start_queue()
        self.submit(self.job("large", "true", resources={"gpu": 64}))
        self.submit(self.job("lost", "true", **{"import": {"/code": f"git+file://{self.root}/nowhere"}}))
        self.submit(self.job("first", "until [ -e go ]; do sleep 0.05; done"))
        self.wait_for_entry("first", "running")
        self.submit(self.job("second", "echo done"))
        log = self.start("logs", self.head / "second", 0, "-f")
        self.wait_for_entry("large", "waiting", "needs 64 GPUs")
        self.wait_for_entry("second", "waiting", "busy")
        self.assertIn("nowhere", self.wait_for_entry("lost", "failed")["error"])
        self.assertRegex(self.ratchet("queue", self.head).out, "second +waiting .* busy")
        self.file.with_name("go").touch()
        self.wait_for_entry("second", "finished")
        self.assertEqual(log.wait().out, "done\n")

    def test_what_cannot_be_queued_is_refused_with_its_cause(self):
        self.assertIn("ratchet head --dir", self.submit(self.job("early", "true"), expect=1).err)
        self.start_queue(workers=0)
        self.submit(self.job("twice", "true"))
        self.assertIn("already", self.submit(self.job("twice", "true"), expect=2).err)
        self.assertIn(
            "--cluster", self.submit(self.job("sized", "true", resources={"preset": "big"}), expect=2).err
        )
        self.assertIn("name", self.submit(self.job("queue.json", "true"), expect=2).err)
        shared = {"mount": {"/shared": str(self.root)}, "checkpoint": {"dir": "/shared"}}
        self.assertIn("cannot be a mount", self.submit(self.job("wipes", "true", **shared), expect=2).err)
        self.assertIn("no entry", self.ratchet("cancel", self.head, "other", expect=2).err)
        self.assertIn("another head", self.ratchet("head", "--dir", self.head, expect=2).err)
        self.assertEqual(list(self.entries()), ["twice"])

    def test_the_head_may_die_too_with_its_queue(self):
        head = self.start_queue()
        cue = self.probe.cue("hold", step=4)
        self.submit_probe()
        cue.reached()
        self.wait_for_trial(checkpoint_iteration=3)
        waiter = self.start("submit", self.job("next", "echo ran >>count"), "--head", self.head, "--wait")
        wait_for(lambda: waiter.out, "the second entry")
        head.kill()
        self.assertEqual({entry["state"] for entry in self.entries().values()}, {"interrupted"})
        cue.remove()
        self.start_queue()
        waiter.wait()
        self.wait_for_entry("tune", "finished")
        self.assertEqual(ends(self.assert_completed(1, 6)["trials"][0]), ["head_lost", "finished"])
        self.assertEqual(self.file.with_name("count").read_text(), "ran\n")

    def test_a_head_names_the_entry_whose_folder_was_deleted_and_the_next_goes_on(self):
        head = self.start_queue()
        saves = "until [ -e go ]; do sleep 0.05; done; echo 1 > $RATCHET_CHECKPOINT_DIR/x"
        self.submit(self.job("lost", saves))
        self.submit(self.job("other", "true"))
        self.wait_for_entry("lost", "running")
        shutil.rmtree(self.head / "lost")
        self.file.with_name("go").touch()
        self.assertIn("the folder of `lost` was deleted", head.wait(expect=1).err)
        self.start_queue()
        self.wait_for_entry("other", "finished")

    def test_a_remote_trial_goes_on_across_a_killed_head(self):
        head = self.start_queue("--listen", "127.0.0.1:0", workers=0)
        worker = self.start_worker(join=self.head / "join.json")
        cue = self.probe.cue("hold", step=4)
        self.submit_probe()
        cue.reached()
        self.wait_for_trial(checkpoint_iteration=3)
        head.kill()
        self.start_queue("--listen", "127.0.0.1:0", workers=0)
        worker.says("attached again")
        cue.remove()
        self.wait_for_entry("tune", "finished")
        self.assertEqual(ends(self.trial()), ["finished"])

    def test_low_priority_yields_by_a_notice_and_loses_nothing(self):
        self.start_queue()
        cue = self.probe.cue("await_notice", step=3)
        self.submit_probe(priority="low", checkpoint={"every": 100})
        cue.reached()
        self.submit(self.job("urgent", "true"), "--wait")
        cue.remove()
        self.wait_for_entry("tune", "finished")
        trial = self.assert_completed(1, 6)["trials"][0]
        self.assertEqual((ends(trial), trial["cost"]["steps_repeated"]), (["notice", "finished"], 0))

    def test_a_job_stays_off_spot_workers_unless_it_says_otherwise(self):
        self.start_queue(workers=0)
        self.start_worker("--spot", join=self.head / "join.json")
        self.submit(self.job("careful", "true"))
        self.submit(self.job("cheap", "true", spot=True), "--wait")
        self.submit_probe("--wait")
        self.wait_for_entry("careful", "waiting", "spot")
        self.start_worker(join=self.head / "join.json")
        self.wait_for_entry("careful", "finished")

    def test_cancel_saves_and_stays_until_the_entry_is_submitted_again(self):
        head = self.start_queue()
        cue = self.probe.cue("await_notice", step=3)
        self.submit_probe(checkpoint={"every": 100})
        cue.reached()
        self.submit(self.job("waits", "touch ran"))
        self.ratchet("cancel", self.head, "waits")
        self.ratchet("cancel", self.dir)
        trial = self.trial()
        self.assertEqual(
            (trial["state"], trial["checkpoint_iteration"], ends(trial)), ("cancelled", 3, ["cancelled"])
        )

        head.signal(signal.SIGTERM)
        head.wait(128 + signal.SIGTERM)
        self.assert_no_orphans()
        cue.remove()
        self.start_queue()
        self.assertEqual({entry["state"] for entry in self.entries().values()}, {"cancelled"})
        self.submit(self.file, "--wait")
        self.assert_completed(1, 6)
        self.assertFalse(self.file.with_name("ran").exists())

    def test_an_ended_job_is_never_taken_for_its_changed_file(self):
        self.start_queue()
        self.submit(self.job("edited", "exit 7"), "--wait", expect=7)
        self.assertIn("ended already", self.submit(self.job("edited", "exit 7"), "--wait", expect=7).err)
        self.assertIn("--retry-failed", self.submit(self.job("edited", "echo a"), expect=2).err)
        self.submit(self.job("edited", "echo a"), "--wait", "--retry-failed")
        self.assertIn("--fresh", self.submit(self.job("edited", "echo b"), expect=2).err)
        self.submit(self.job("edited", "echo b"), "--wait", "--fresh")
        self.assertEqual(self.ratchet("logs", self.head / "edited").out, "b\n")

    def test_a_job_that_always_exits_as_if_preempted_fails(self):
        self.start_queue()
        self.submit(self.job("quits", "exit 143"), "--wait", expect=1)
        self.assertIn("20 times in a row", self.entries()["quits"]["error"])

    def test_a_protected_sweep_does_not_wait_for_itself(self):
        self.start_queue()
        self.submit_probe("--wait", num_samples=3, termination_protect=True)
        self.assertEqual(self.entries()["tune"]["protected"], [2])

    def test_a_remote_job_imports_no_keys_and_exports_beside_its_file(self):
        self.head = self.file.with_name("pool")
        self.start_queue("--listen", "127.0.0.1:0", workers=0)
        self.start_worker(join=self.head / "join.json")
        places = {"import": {"/code": "."}, "export": {"/out": "listing"}}
        self.submit(self.job("looks", "ls /code >/out/names", **places), "--wait")
        self.assertEqual((self.file.with_name("listing") / "names").read_text(), "looks.yaml\n")

    def test_cancel_does_not_wait_for_a_silent_git_server(self):
        self.start_queue()
        with socket.create_server(("127.0.0.1", 0)) as server:
            url = f"git://127.0.0.1:{server.getsockname()[1]}/code"
            self.submit(self.job("slow", "true", **{"import": {"/code": url}}))
            self.submit(self.job("other", "true"), "--wait")
            self.ratchet("cancel", self.head, "slow")
        self.assertEqual(self.entries()["slow"]["state"], "cancelled")

    def test_cancel_ends_a_run_too(self):
        self.write()
        cue = self.probe.cue("await_notice", step=2)
        head = self.start_head()
        cue.reached()
        self.ratchet("cancel", self.dir)
        head.wait(1)
        self.assertEqual(self.trial()["state"], "cancelled")

    def test_kill_random_node_takes_the_head(self):
        self.start_queue()
        cue = self.probe.cue("once", "hang", step=3)
        self.submit_probe()
        cue.reached()
        self.ratchet("kill-random-node", self.head, "--hard")
        self.wait_for_entry("tune", "finished")
        self.assertEqual(ends(self.trial()), ["worker_lost", "finished"])

    def test_a_secret_from_a_flag_does_not_cost_a_new_head_those_of_the_file(self):
        head = self.start_queue(workers=0)
        job = self.job(
            "both",
            'test "${#PGPASSWORD}:$API_TOKEN" = 8:',
            env={"PGPASSWORD": "FAKE-one", "API_TOKEN": "FAKE-two"},
        )
        self.ratchet("submit", job, "--head", self.head, "--set", "env.API_TOKEN=FAKE-three")
        head.kill()
        head = self.start_queue()
        head.says("no file has API_TOKEN,")
        head.says("both: finished")

    def test_an_entry_that_is_woken_has_the_secrets_of_its_flags(self):
        self.start_queue()
        job = self.job("again", 'test "${#PGPASSWORD}" = 8', max_failures=0)
        self.ratchet("submit", job, "--head", self.head, "--wait", "--set", "env.PGPASSWORD=FAKE-one")
        self.dir = self.head / "again"
        self.ratchet("trial", "repeat", self.dir, 0)
        self.wait_for_trial(1, state="completed")

    def test_a_secret_reaches_the_job_and_no_file_of_the_head(self):
        head = self.start_queue(workers=0)
        self.submit(
            self.job(
                "quiet",
                'test "${#AWS_SECRET_ACCESS_KEY}" = 12',
                env={"AWS_SECRET_ACCESS_KEY": "hunter2Xy9Qz"},
            )
        )
        head.kill()
        head = self.start_queue()
        self.wait_for_entry("quiet", "finished")
        head.kill()  # so that no file vanishes while it is searched
        files = [path for path in self.head.rglob("*") if path.is_file()]
        self.assertEqual([path for path in files if b"hunter2" in path.read_bytes()], [])


if __name__ == "__main__":
    main()

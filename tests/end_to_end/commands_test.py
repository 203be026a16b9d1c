"""What the commands print, and their exit statuses."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import termios

from harness import X, Case, main
from processes import wait_for


class Commands(Case):
    def test_json_is_one_value_and_run_prints_what_status_does(self):
        self.write(num_samples=3, space=X)
        head = self.run_head("--json")
        status = self.assert_completed(3, 6)
        self.assertEqual(json.loads(head.out), status)
        winner = min(status["trials"], key=lambda trial: trial["value"])
        expected = {
            "trial": winner["id"],
            "state": "completed",
            "revision": 0,
            "values": {"loss": winner["value"]},
            "runs": 1,
            "standard_error": None,
            "config": winner["config"],
            "iteration": 6,
            "value": winner["value"],
            "checkpoint": str(self.dir / f"trials/{winner['id']}/checkpoints/6"),
            "checkpoint_iteration": 6,
            "checkpoint_value": winner["value"],
        }
        self.assertEqual(self.best(), expected | {"unsaved": None, "front": [expected]})

    def test_json_is_printed_by_a_run_that_fails_or_is_interrupted(self):
        self.write(max_failures=0)
        cue = self.probe.cue("await_notice", step=1)
        head = self.start_head("--json")
        cue.reached()
        self.interrupt(head)
        self.assertEqual(json.loads(head.wait(130).out)["state"], "interrupted")
        self.probe.cue("throw", hook="setup")
        self.assertEqual(json.loads(self.run_head("--json", expect=1).out)["trials"][0]["state"], "failed")

    def test_a_run_ends_with_the_best_config_and_best_names_its_checkpoint(self):
        self.write(space={"x": 0.25})
        head = self.ratchet("run", self.file.relative_to(self.root))
        self.assertRegex(head.out + head.err, r"x\W+0\.25")
        best = self.ratchet("best", "ratchet-results/tune")
        self.assertIn(f"{self.root}/ratchet-results/tune/trials/0/checkpoints/6", best.out)
        self.assertNotIn("\x1b", head.out + head.err)

    def test_bad_input_exits_2_with_its_cause(self):
        self.write()
        nowhere = self.root / "nowhere"
        mistakes = [
            (["run", nowhere], "nowhere"),
            (["run", self.file, "--set", "num_sample=3"], "did you mean `num_samples`"),
            (["run", self.file, "--workers", "many"], "--workers"),
            (["run", self.file, "--workers", "-1"], "--workers"),
            (["run", self.file, "--listen", "127.0.0.1"], "--listen"),
            (["run", self.file, "--listen", "127.0.0.1:99999"], "--listen"),
            (["run", self.file, "--frish"], "--frish"),
            (["run", self.file, "--scratch", self.file / "inside"], "--scratch"),
            (["worker", "--join", nowhere], "nowhere"),
            (["worker", "--join", self.file], "join.json"),
            (["status", nowhere], "nowhere"),
            (["best", nowhere], "nowhere"),
            (["logs", nowhere, "0"], "nowhere"),
            (["results", nowhere, "--format", "jsonl"], "nowhere"),
            (["results", nowhere, "--format", "xml"], "xml"),
            (["tune"], "tune"),
        ]
        for words, cause in mistakes:
            with self.subTest(words=words):
                command = self.ratchet(*words, expect=2)
                self.assertIn(cause, command.err)
                self.assertEqual(command.out, "")
        self.assertFalse(nowhere.exists() or (self.root / "ratchet-results").exists())

    def test_the_file_may_be_a_pipe(self):
        self.write(steps=2)
        reading, writing = os.pipe()
        os.write(writing, self.file.read_bytes())
        os.close(writing)
        with open(reading) as pipe:
            self.ratchet("run", "/dev/stdin", "--set", "name=piped", stdin=pipe)
        self.dir = self.root / "ratchet-results/piped"
        self.assert_completed(1, 2)

    def test_strict_exits_1_if_any_trial_failed(self):
        self.write(num_samples=2, max_failures=0)
        self.probe.cue("throw", trial=0)
        self.run_head("--strict", expect=1)
        self.run_head("--fresh", expect=0)

    def test_readers_work_during_a_run_and_logs_follows_a_trial_to_its_end(self):
        self.write(num_samples=2)
        first = self.probe.cue("hold", trial=0, step=1)
        cue = self.probe.cue("await_notice", trial=0, step=4)
        self.probe.cue("hold", trial=1, step=1)
        self.start_head()
        first.reached()
        self.ratchet("best", self.dir, expect=1)
        follower = self.start("logs", self.dir, 0, "-f")
        first.remove()
        self.wait_for_trial(state="running", iteration=3, checkpoint_iteration=3)
        self.assertEqual((self.best()["iteration"], len(self.results())), (3, 3))
        self.assertIn("running", self.ratchet("status", self.dir).out)
        wait_for(lambda: "step 3" in follower.out, "the log so far")
        self.assertRegex(self.ratchet("kill-random-node", self.dir).out, r"trial 0 .*iteration 3")
        cue.remove()
        self.assertEqual(follower.wait().out, "".join(f"step {step} of trial 0\n" for step in range(1, 7)))
        self.ratchet("logs", self.dir, 99, expect=2)

    def test_kill_random_node_waits_for_a_head_and_a_busy_worker(self):
        self.write()
        self.assertIn("head", self.ratchet("kill-random-node", self.dir, "--wait", "0.1s", expect=1).err)
        killer = self.start("kill-random-node", self.dir, "--hard", "--wait", "2m", "--json")
        self.probe.cue("hold", step=2)
        self.listen()
        self.ratchet("kill-random-node", self.dir, "--wait", "0.1s", expect=1)
        worker = self.start_worker()
        self.assertIsInstance(json.loads(killer.wait().out), dict)
        worker.wait(-9)

    def test_a_run_goes_on_when_nobody_reads_its_progress(self):
        self.write(num_samples=3)
        reader, writer = os.pipe()
        os.close(reader)
        head = self.start_head(stderr=writer)
        os.close(writer)
        head.wait()
        self.assert_completed(3, 6)

    def test_a_run_with_closed_streams_prints_into_none_of_its_files(self):
        self.write()
        self.run_head(prefix=["sh", "-c", 'exec "$@" >&- 2>&-', "sh"])
        self.assert_completed(1, 6)
        self.assertRegex((self.dir / "head.lock").read_text(), r"\A\d+ \S+\n(\x00+[\d. ]+\n)?\Z")

    def test_a_command_on_another_host_asks_the_live_head(self):
        self.write()
        self.probe.cue("hold", step=4)
        head = self.listen(workers=1)
        self.wait_for_trial(iteration=3)
        (self.dir / "head.lock").write_text(f"{head.pid} another-host\n")
        self.assertEqual((self.trial()["state"], len(self.results())), ("running", 3))
        (self.dir / "join.json").unlink()
        self.assertIn("run this command on another-host", self.ratchet("status", self.dir, expect=1).err)


class Terminal(Case):
    def start_on_terminal(self):
        self.terminal, device = pty.openpty()
        self.shown = b""
        os.set_blocking(self.terminal, False)
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 30, 110, 0, 0))
        streams = {"stdin": device, "stdout": device, "stderr": device, "start_new_session": False}
        head = self.start_head(prefix=["setsid", "--ctty"], **streams)
        os.close(device)
        return head

    def shows(self, text):
        def look():
            with contextlib.suppress(OSError):
                self.shown += os.read(self.terminal, 1 << 16)
            return text.encode() in self.shown

        wait_for(look, f"`{text}` on the terminal")

    def test_the_live_table_shows_progress_losses_and_restores_until_ctrl_c(self):
        self.write(num_samples=2, space=X)
        cue = self.probe.cue("await_notice", trial=1, step=4)
        head = self.start_on_terminal()
        self.addCleanup(os.close, self.terminal)
        for text in ("[###", "1 running", "1 completed", "iteration", "best"):
            self.shows(text)
        cue.reached()
        self.ratchet("kill-random-node", self.dir, "--hard")
        for text in ("LOST", "RESTORED", "1 preemption"):
            self.shows(text)
        self.assertRegex(self.shown, rb"\x1b\[\d+A")  # it is redrawn in place
        cue.reached(2)
        os.write(self.terminal, b"\x03")
        self.shows("interrupted")
        head.wait(130)
        self.assertEqual(self.trial(1)["checkpoint_iteration"], 4)

    def test_closing_the_terminal_saves_the_trials(self):
        self.write(checkpoint={"every": 100})
        cue = self.probe.cue("await_notice", step=4)
        head = self.start_on_terminal()
        cue.reached()
        os.close(self.terminal)
        head.wait(129)
        self.assert_no_orphans()
        self.assertEqual(self.trial()["checkpoint_iteration"], 4)


if __name__ == "__main__":
    main()

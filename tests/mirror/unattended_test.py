"""`notify`, and the metrics for Prometheus."""

import json
import shutil
import signal
import subprocess
import urllib.request

from harness import X, main
from mirror_case import MirrorCase
from processes import wait_for

HOSTILE = '$(touch struck) `touch struck` "; touch struck; " \\ é'


class Notify(MirrorCase):
    def write(self, notify=None, **settings):
        self.page = self.file.with_name("page.sh")
        self.page.write_text('#!/bin/sh\nprintf "%s %s\\n" "$RATCHET_EVENT" "$(cat)" >>events\n')
        self.page.chmod(0o755)
        super().write(notify={"command": "./page.sh"} | (notify or {}), **settings)

    def events(self):
        path = self.file.with_name("events")
        lines = path.read_text().splitlines() if path.exists() else []
        events = [json.loads(line.partition(" ")[2]) for line in lines]
        self.assertEqual([line.partition(" ")[0] for line in lines], [event["event"] for event in events])
        return events

    def test_an_end_is_told_once_with_the_answer_and_users_text_stays_data(self):
        self.write(name=HOSTILE, num_samples=2, space=X)
        self.run_head()
        self.run_head()
        (event,) = self.events()
        self.assertEqual(
            (event["event"], event["name"], event["trials"]["completed"]), ("finished", HOSTILE, 2)
        )
        self.assertEqual(event["best"], self.best())
        self.assertEqual(list(self.root.rglob("struck")), [])

    def test_a_failure_is_told_with_its_reason_and_only_what_is_asked_for(self):
        self.write({"on": "failed"}, max_failures=0)
        cue = self.probe.cue("throw")
        self.run_head(expect=1)
        cue.remove()
        self.run_head("--retry-failed")
        self.assertEqual(
            [(e["event"], e["reason"], e["best"]) for e in self.events()],
            [("failed", "no trial succeeded", None)],
        )

    def test_the_command_has_the_secrets_and_its_complaint_does_not(self):
        command = 'echo "Authorization: Bearer $API_TOKEN" | tee sent; false'
        self.write({"command": command}, env={"API_TOKEN": "open-sesame-0123"})
        self.assertNotIn("sesame", self.run_head().err)
        self.assertIn("open-sesame-0123", self.file.with_name("sent").read_text())

    def test_each_stall_is_told_once(self):
        self.write({"on": ["stalled"], "stall_after": "2s"})
        held = self.probe.cue("hold", step=3)
        head = self.listen()
        wait_for(self.events, "the first stall")
        self.start_worker()
        wait_for(lambda: len(self.events()) == 2, "the second stall")
        held.remove()
        head.wait()
        self.assertEqual(
            [(e["event"], e["trials"]["running"]) for e in self.events()], [("stalled", 0), ("stalled", 1)]
        )

    def test_a_command_that_hangs_or_fails_holds_nothing_up(self):
        self.write(
            {
                "stall_after": "1s",
                "command": "[ $RATCHET_EVENT = finished ] || { touch hung; sleep 600; }; echo no way; false",
            }
        )
        held = self.probe.cue("hold", step=3)
        head = self.start_head()
        wait_for(self.file.with_name("hung").exists, "the command")
        held.remove()
        self.assertRegex(head.wait().err, "(?s)was stopped.*has failed: no way")
        self.assert_completed(1, 6)
        self.assert_no_orphans()

    def test_a_lasting_head_tells_of_each_entry(self):
        self.write()
        head = self.start("head", "--dir", self.dir, "--workers", 1)
        for name in ("one", "two"):
            self.ratchet("submit", self.file, "--head", self.dir, "--wait", "--set", f"name={name}")
        head.signal(signal.SIGTERM)
        head.wait(143)
        self.assertEqual(
            sorted((e["name"], e["event"]) for e in self.events()), [("one", "finished"), ("two", "finished")]
        )

    def test_slips_are_refused_before_anything_runs(self):
        for notify, cause in [
            ({"on": ["finshed"]}, "finished"),
            ({"on": []}, "is empty"),
            ({"on": "failed", "command": None}, "notify.command is missing"),
            ({"command": "./pager.sh now"}, "`./pager.sh` is not in"),
            ({"command": "curl -H 'Authorization: Bearer FAKE1234' localhost"}, "has a credential"),
            ({"command": 'curl "https://hooks.slack.com/services/FAKE"'}, "has a credential"),
            ({"webhook": "https://example.invalid"}, "curl"),
        ]:
            self.write(notify)
            self.assertIn(cause, self.run_head(expect=2).err)
        self.assertFalse(self.dir.exists())


class Prometheus(MirrorCase):
    def checked(self, text):
        """The samples, by their names and all labels but the experiment's."""
        if not shutil.which("promtool"):
            self.skipTest("it needs promtool")
        check = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
        self.assertEqual((check.returncode, check.stderr), (0, ""))
        samples = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
        return {
            (name.partition("{")[0], *name.partition('",state="')[2].split('"}')[:-1]): float(v)
            for name, _, v in samples
        }

    def test_the_metrics_agree_with_status_and_the_dashboard_serves_them(self):
        self.write(name=HOSTILE, num_samples=2, space=X, checkpoint={"every": 3})
        killed, held = self.probe.cue("once", "hang", trial=0, step=6), self.probe.cue(
            "hold", trial=1, step=2
        )
        token = "a-token-that-lasts"
        head = self.start_mirrored("--dashboard", env={"RATCHET_DASHBOARD_TOKEN": token})
        killed.reached()
        self.wait_for_trial(iteration=5)
        self.ratchet("kill-random-node", self.dir, "--hard")
        held.reached()
        self.wait_for_trial(1, iteration=1)
        status = self.wait_for_status(lambda s: s["mirror"]["lag_seconds"] == 0, "the mirror")
        address = head.err.split("The dashboard is at ")[1].partition("?")[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{address}metrics?token={token}"
        ) as page:
            served = page.read().decode()
        for text in (served, self.ratchet("status", self.dir, "--format", "prometheus").out):
            expected = {
                ("ratchet_experiment_state", "running"): 1,
                ("ratchet_trials", "completed"): 1,
                ("ratchet_trials", "running"): 1,
                ("ratchet_workers", "active"): 1,
                ("ratchet_preemptions_total",): 1,
                ("ratchet_lost_steps_total",): status["cost"]["steps_repeated"],
                ("ratchet_cost_money_total",): 0,
                ("ratchet_mirror_lag_seconds",): 0,
                ("ratchet_best_value",): self.best()["value"],
            }
            samples = self.checked(text)
            self.assertEqual({name: samples[name] for name in expected}, expected)

    def test_a_lasting_head_shows_every_entry(self):
        self.write()
        self.start("head", "--dir", self.dir, "--workers", 1)
        for name in ("one", "two"):
            self.ratchet("submit", self.file, "--head", self.dir, "--wait", "--set", f"name={name}")
        text = self.ratchet("status", self.dir, "--format", "prometheus").out
        self.checked(text)
        for name in ("one", "two"):
            self.assertIn(f'ratchet_results_total{{experiment="{name}"}} 6\n', text)


if __name__ == "__main__":
    main()

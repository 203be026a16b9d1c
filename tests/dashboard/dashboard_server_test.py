"""The dashboard's server, asked by a plain client."""

import http.client
import io
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import tarfile
import unittest
import urllib.request
from contextlib import closing
from urllib.parse import urlsplit

from harness import X, main
from processes import wait_for
from served import Served, contents

ROUTES = "/ /queue /summary /trials /trial /log /curves /progress /timeline /model /other".split()
ROUTES += "/model-problem /importance /front /repeats /workers /history /last-call /metrics".split()


class Server(Served):
    def test_only_a_local_name_and_the_token_get_in(self):
        self.write()
        self.run_head()
        self.serve()
        address = urlsplit(self.address)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.address) as page:
            self.assertIn("default-src 'none'", page.headers["Content-Security-Policy"])
            self.assertNotIn("unsafe", page.headers["Content-Security-Policy"])
        for route in ROUTES:
            for query in ("", "token=", address.query[:37], address.query.replace("=", "=x")):
                self.assertEqual(self.get(route, query=query, trial=0).status, 403)
            for host in ("example.com", f"localhost.example.com:{address.port}", "127.0.0.1:80@example.com"):
                self.assertEqual(self.get(route, {"Host": host}, trial=0).status, 403)
        for host in ("localhost", "localhost:9", "127.0.0.1:65535"):
            self.assertEqual(self.get("/summary", {"Host": host}).status, 200)
        with open("/proc/net/tcp") as sockets:
            self.assertIn(f"0100007F:{address.port:04X} 00000000:0000 0A", sockets.read())

    def test_bad_requests_and_silent_clients_stop_nothing(self):
        self.write()
        self.run_head()
        self.serve()
        place = ("127.0.0.1", urlsplit(self.address).port)
        for _ in range(8):
            self.addCleanup(socket.create_connection(place).close)
        with socket.create_connection(place) as client:
            client.sendall(b"\x00\xff not HTTP\r\n\r\n")
            self.assertIn(b" 400 ", client.recv(100))
        for trial in ("", "-1", "1", "0x", "9" * 30, "../0", "%"):
            self.assertEqual(self.get("/trial", trial=trial).status, 404)
        for wrong in ({"sort": "other"}, {"signs": ["<"]}, {"page": -1}):
            self.assertEqual(self.get("/trials", **wrong).status, 404)
        self.assertEqual(self.get("/timeline", to="nan").status, 404)
        self.assertEqual(self.ask("/summary")["counts"]["completed"], 1)

        self.assertIn("choose another", self.ratchet("dashboard", self.dir, "--port", place[1], expect=2).err)
        self.assertIn("no such folder", self.ratchet("dashboard", self.root / "other", expect=2).err)
        self.server.signal(signal.SIGINT)
        self.server.wait(130)

    def test_a_checkpoint_downloads_as_it_was_saved(self):
        save = (
            "os.makedirs(f'{folder}/{\"d\" * 120}/empty'); "
            "[open(f'{folder}/{name}', 'wb').write(os.urandom(size)) for name, size in "
            "[('large', 2_500_001), ('none', 0), ('d' * 120 + '/é \"x', 512)]]"
        )
        self.write_python("return {'loss': 1 / i}", save, steps=2)
        self.run_head()
        self.serve()
        saved = self.dir / "trials/0/checkpoints/2"
        with tarfile.open(fileobj=io.BytesIO(self.get("/model", trial=0).body)) as archive:
            archive.extractall(self.root / "out")

        (self.root / "out/trial-0-iteration-2/config.json").unlink()
        self.assertEqual(len(contents(saved)), 5)
        self.assertTrue(contents(self.root / "out/trial-0-iteration-2") == contents(saved))
        self.assertEqual(self.get("/model", trial=0, iteration=7).status, 404)

        (saved / "large").write_bytes(bytes(2_500_001))
        with self.assertRaises(http.client.IncompleteRead):
            self.get("/model", trial=0)
        self.assertIn("large has changed", self.ask("/model-problem", trial=0))

    def test_thinning_keeps_the_ends_and_the_spikes(self):
        step = "return {'loss': {1234: -5, 2345: 9}.get(i, 1 / i)} | ({'rare': i} if i % 100 == 7 else {})"
        self.write_python(step, steps=5000, checkpoint={"every": "never"})
        self.run_head()
        self.serve()

        def curve(metric, **fields):
            series = self.ask("/curves", metrics=[metric], **fields)["curves"][0]["series"]
            return [point[:2] for point in series[0]]

        points = curve("loss")
        self.assertLessEqual(len(points), 1000)
        self.assertEqual([i for i, _ in curve("loss", **{"from": 100, "to": 200})], list(range(99, 202)))
        self.assertEqual(points, sorted(points))
        for point in ([1, 1], [1234, -5], [2345, 9], [5000, 1 / 5000]):
            self.assertIn(point, points)
        self.assertIn("rare", self.ask("/summary")["metrics"])
        self.assertEqual(curve("rare", trials=[0]), [[i, i] for i in range(7, 5000, 100)])
        records = [value for _, value, _ in self.ask("/progress")["records"]]
        # Quick steps reach the worker together, and then share a time.
        _, first = min((r["metrics"]["timestamp"], r["metrics"]["loss"]) for r in self.results())
        self.assertEqual((records[0], records[-1], records), (first, -5, sorted(records, reverse=True)))

    def test_many_trials_are_paged_sampled_joined_and_all_exported(self):
        self.write(steps=1, num_samples=1600, space=X, checkpoint={"every": "never"})
        self.run_head()
        self.serve()
        trials = self.status()["trials"]
        wanted = sorted((t for t in trials if t["config"]["x"] < 0.5), key=lambda t: -t["config"]["x"])
        condition = {"columns": ["config/x"], "signs": ["<"], "operands": [0.5]}
        page = self.ask("/trials", sort="config/x", descending=1, page=3, **condition)
        self.assertEqual((page["total"], page["matching"]), (1600, len(wanted)))
        self.assertEqual([row[0] for row in page["rows"]], [trial["id"] for trial in wanted[150:200]])

        html = self.ratchet("results", self.dir, "--format", "html").out
        exported = json.loads(re.search(r'type="application/json">(.*?)</script>', html, re.S)[1])
        self.assertEqual([details["id"] for details, _ in exported["pages"]], list(range(1600)))
        curves = exported["curves"]["curves"] + exported["other_curves"]["curves"]
        self.assertEqual(sorted(c["trial"] for c in curves if c["series"][0]), list(range(1600)))

        drawn = [curve["trial"] for curve in self.ask("/curves", metrics=["loss"])["curves"]]
        self.assertEqual(len(drawn), 150)
        self.assertIn(self.best()["trial"], drawn)
        self.assertEqual(
            self.ask("/progress")["records"][-1][1:], [self.best()["value"], self.best()["trial"]]
        )
        bars = [bar for lane in self.ask("/timeline")["lanes"] for bar in lane["bars"]]
        self.assertLess(len(bars), 1500)
        self.assertEqual(sum(bar.get("count", 1) for bar in bars), 1600)

    def lanes(self):
        self.serve()
        return [[bar["trial"] for bar in lane["bars"]] for lane in self.ask("/timeline")["lanes"]]

    def test_each_slot_of_a_worker_is_a_lane_also_across_a_killed_head(self):
        self.write(steps=2, num_samples=5, space=X | {"step_ms": 20})  # so that none waits in a slot
        cues = [self.probe.cue("hold", trial=trial, step=2) for trial in range(5)]
        head = self.listen()
        self.start_worker(cpus=3)
        for cue in cues[:3]:
            cue.reached()
        cues[1].remove()
        cues[3].reached()
        self.wait_for_trial(1, state="completed")
        self.wait_for_trial(3, checkpoint_iteration=1)
        head.kill()
        head = self.listen()
        cues[2].remove()
        cues[4].reached()
        for cue in cues:
            cue.remove()
        head.wait()
        self.assertEqual(self.lanes(), [[0], [1, 3], [2, 4]])

    def test_the_bars_of_short_trials_do_not_overlap_in_their_lane(self):
        self.write(steps=1, num_samples=100, space=X)
        self.run_head()
        self.serve()
        lanes = [lane["bars"] for lane in self.ask("/timeline")["lanes"]]
        self.assertEqual(sum(map(len, lanes)), 100)
        for bars in lanes:
            edges = [bar[edge] for bar in bars for edge in ("start", "stop")]
            self.assertEqual(edges, sorted(edges))

    def test_an_attempt_of_format_1_takes_the_first_lane_that_has_room(self):
        self.write(steps=1, num_samples=4, space=X, max_concurrent=1)
        self.run_head()
        with closing(sqlite3.connect(self.dir / "experiment.db")) as database, database:
            database.executemany(
                "UPDATE attempts SET worker = 'w', started_at = ?, ended_at = ?, slot = NULL WHERE trial = ?",
                [(100, 110, 0), (104, 109, 1), (109.99, 121, 2), (120, 121, 3)],
            )
        self.assertEqual(self.lanes(), [[0, 2], [1, 3]])

    def test_a_job_loses_the_time_since_its_last_copy(self):
        self.file.with_name("out").mkdir()
        job = {"run": "echo 1 > out/state; exec sleep 600", "checkpoint": {"dir": "out"}}
        self.file.write_text(json.dumps(job))
        self.start_head()
        self.wait_for_trial(checkpoint_iteration=0)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.wait_for_status(lambda status: len(status["trials"][0]["attempts"]) == 2, "the next attempt")
        self.serve()
        killed, restored = (lane["bars"][0] for lane in self.ask("/timeline")["lanes"])
        self.assertTrue(killed["start"] < killed["saves"][0] <= killed["stop"], killed)
        self.assertTrue(0 <= killed["lost_seconds"] < killed["seconds_at_stake"] == killed["seconds"], killed)
        self.assertTrue(restored["restored"])

    def test_a_silent_job_loses_the_time_until_its_head_was_killed(self):
        self.file.write_text(json.dumps({"run": "exec sleep 600"}))
        head = self.start_head()
        began = self.wait_for_trial(state="running")["attempts"][0]["started_at"]

        def last_sign_of_life():
            return float((self.dir / "head.lock").read_text()[512:].rpartition(" ")[2] or 0)

        wait_for(lambda: last_sign_of_life() > began + 1.5, "the head to live a while")
        head.kill()
        lost = last_sign_of_life() - began
        self.serve()
        self.assertAlmostEqual(self.ask("/summary")["lost_seconds"], lost, places=3)
        self.start_head()
        status = self.wait_for_status(lambda s: len(s["trials"][0]["attempts"]) == 2, "the next attempt")
        self.assertAlmostEqual(status["cost"]["seconds_repeated"], lost, places=3)
        self.assertEqual(self.ask("/summary")["lost_seconds"], status["cost"]["seconds_repeated"])

    def test_idle_parameters_have_no_importance(self):
        momentum = X["x"] | {"when": {"optimiser": "sgd"}}
        space = X | {"optimiser": {"type": "choice", "values": ["adam", "sgd"]}, "momentum": momentum}
        step = "return {'loss': (config['x'] - 0.3) ** 2 + 0.3 * (config['optimiser'] == 'sgd')}"
        for search, least in (("random", 0.3), ("bayes", 0)):
            with self.subTest(search):
                self.write_python(
                    step, steps=1, num_samples=50, space=space | {"idle": X["x"]}, search=search
                )
                self.run_head("--fresh")
                self.serve()
                shares = self.ask("/importance")
                self.assertLess(max(shares["config/momentum"], shares["config/idle"]), 0.05, shares)
                self.assertGreater(shares["config/x"], 0.15, shares)
                self.assertGreater(shares["config/optimiser"], least, shares)

    def test_a_reason_has_the_rung_the_rank_and_the_rule(self):
        """The objective comes at every third iteration, so the rung at 2 is judged at 3."""
        step = "return {'loss': [5, 1, 3, 9][self.trial_id()]} if i % 3 == 0 else {'other': 0}"
        asha = {"type": "asha", "grace_period": 2, "reduction_factor": 4}
        median = {"type": "median", "min_samples_required": 2}
        for scheduler, words in [
            (asha, "stopped it at iteration 3, where it ranked 2 of 3 at rung 2 by `loss`; `asha` lets"),
            (asha | {"variant": "promote"}, "paused it at iteration 3, where it ranks 2 of 4 at rung 2"),
            (median, "ranked 4 of 4 at rung 3 by `loss`; `median` stops"),
        ]:
            with self.subTest(words):
                self.write_python(
                    step, steps=6, num_samples=4, space=X, scheduler=scheduler, max_concurrent=1
                )
                self.run_head("--fresh")
                self.serve()
                reasons = [self.ask("/trial", trial=trial)["reason"] or None for trial in range(4)]
                self.assertEqual(reasons, [trial["reason"] for trial in self.status()["trials"]])
                self.assertIn(words, str(reasons))

    def test_the_leaders_are_those_of_best_under_score_last(self):
        step = "return {'loss': float('nan') if config['x'] < 0.3 and i == 3 else config['x']}"
        self.write_python(step, steps=3, num_samples=12, space=X, score="last")
        self.run_head()
        self.serve()
        summary = self.ask("/summary")
        diverged = {trial["id"] for trial in self.status()["trials"] if trial["diverged_at"]}
        self.assertEqual(summary["leaders"], [pick["trial"] for pick in self.best("--top", 5)["top"]])
        self.assertEqual(summary["counts"], {"completed": 12 - len(diverged), "diverged": len(diverged)})
        self.assertFalse(diverged & set(summary["leaders"]))

    def test_a_script_fails_by_the_last_line_of_its_log(self):
        command = "echo noise {x}; test {x} -gt 2 && echo no room for {x} layers || echo no data; exit 1"
        space = {"x": {"type": "choice", "values": [1, 3, 40]}}
        self.write(trainable=None, command=command, space=space, search="grid", num_samples=3, max_failures=0)
        self.run_head(expect=1)
        self.serve()
        causes = [(group["count"], group["cause"]) for group in self.ask("/summary")["causes"]]
        lead = "the command exited with status 1: "
        self.assertEqual(causes, [(2, lead + "no room for 3 layers"), (1, lead + "no data")])

    def restart(self):
        """Returns the address of the dashboard that was killed."""
        self.write()
        self.run_head()
        self.serve()
        first, address = self.server, self.address
        self.serve()
        first.kill()
        self.serve()
        return address

    def test_an_address_outlasts_its_dashboard(self):
        self.address = self.restart()
        self.assertEqual(self.ask("/summary")["iterations"], 6)
        (file,) = (self.root / "state/ratchet/dashboards").iterdir()
        self.assertEqual(file.stat().st_mode & 0o077, 0)

    def test_a_given_port_leaves_the_lasting_address_as_it_is(self):
        address = self.restart()
        self.server.kill()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.serve(self.dir, "--port", port)
        self.serve()
        self.address = address
        self.assertEqual(self.ask("/summary")["iterations"], 6)

    def test_a_given_token_ends_the_old_addresses(self):
        self.address = self.restart()
        self.server.kill()
        server = self.start("dashboard", self.dir, env={"RATCHET_DASHBOARD_TOKEN": "0123456789abcdef"})
        wait_for(lambda: "\n" in server.out, "the address")
        self.assertEqual(self.get("/summary").status, 403)

    @unittest.skipUnless(os.geteuid() == 0, "only root can act as another user")
    def test_another_user_needs_the_whole_of_the_newest_token(self):
        def status_for_nobody(address):
            curl = ["curl", "--silent", "--noproxy", "*", "--write-out", "%{stderr}%{http_code}", address]
            return subprocess.run(curl, user="nobody", capture_output=True, text=True).stderr

        old = self.restart()
        for address, status in {old: "403", self.address[:-1]: "403", self.address: "200"}.items():
            self.assertEqual(status_for_nobody(address), status)

    def test_a_head_serves_its_queue_and_no_other_folder(self):
        self.write()
        self.run_head()
        folder = self.root / "head"
        head = self.start("head", "--dir", folder, "--workers", 1, "--dashboard")
        head.says("add work with")
        self.address = re.search(r"http://\S+", head.err)[0]
        self.ratchet("submit", self.file, "--head", folder, "--wait")
        self.assertEqual([entry["name"] for entry in self.ask("/queue")["entries"]], ["tune"])
        self.assertEqual(self.ask("/summary", experiment="tune")["iterations"], 6)
        for name in ("", "../experiment", str(self.dir), "tune/../../experiment"):
            self.assertEqual(self.get("/summary", experiment=name).status, 404)


if __name__ == "__main__":
    main()

"""The dashboard's server, asked by a plain client."""

import http.client
import io
import json
import re
import signal
import socket
import sqlite3
import tarfile
import urllib.request
from contextlib import closing
from urllib.parse import urlsplit

from harness import X, main
from served import Served

ROUTES = "/ /queue /summary /trials /trial /log /curves /progress /timeline /checkpoint /other".split()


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
            for query in ("", "token=", address.query[:-1], address.query + "0"):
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
        with tarfile.open(fileobj=io.BytesIO(self.get("/checkpoint", trial=0).body)) as archive:
            archive.extractall(self.root / "out")

        def contents(top):
            return {path.relative_to(top): path.is_file() and path.read_bytes() for path in top.rglob("*")}

        self.assertEqual(len(contents(saved)), 5)
        self.assertTrue(contents(self.root / "out/trial-0-iteration-2") == contents(saved))
        self.assertEqual(self.get("/checkpoint", trial=0, iteration=7).status, 404)

        (saved / "large").write_bytes(bytes(2_500_001))
        with self.assertRaises(http.client.IncompleteRead):
            self.get("/checkpoint", trial=0)
        self.assertEqual(self.get("/summary").status, 200)

    def test_thinning_keeps_the_ends_and_the_spikes(self):
        step = "return {'loss': {1234: -5, 2345: 9}.get(i, 1 / i)} | ({'rare': i} if i % 100 == 7 else {})"
        self.write_python(step, steps=5000, checkpoint={"every": "never"})
        self.run_head()
        self.serve()
        points = self.ask("/curves", metric="loss")["curves"][0]["points"]
        self.assertLessEqual(len(points), 1002)
        self.assertEqual(points, sorted(points))
        for point in ([1, 1], [1234, -5], [2345, 9], [5000, 1 / 5000]):
            self.assertIn(point, points)
        self.assertIn("rare", self.ask("/summary")["metrics"])
        rare = self.ask("/curves", metric="rare", trial=0)["curves"][0]["points"]
        self.assertEqual(rare, [[i, i] for i in range(7, 5000, 100)])
        records = [value for _, value, _ in self.ask("/progress")["records"]]
        # Quick steps reach the worker together, and then share a time.
        _, first = min((r["metrics"]["timestamp"], r["metrics"]["loss"]) for r in self.results())
        self.assertEqual((records[0], records[-1], records), (first, -5, sorted(records, reverse=True)))

    def test_many_trials_are_sampled_and_their_attempts_joined(self):
        self.write(steps=1, num_samples=1600, space=X, checkpoint={"every": "never"})
        self.run_head()
        self.serve()
        self.assertEqual(len(self.ask("/trials")["trials"]), 1600)
        drawn = [curve["trial"] for curve in self.ask("/curves", metric="loss")["curves"]]
        self.assertEqual(len(drawn), 150)
        self.assertIn(self.best()["trial"], drawn)
        self.assertEqual(
            self.ask("/progress")["records"][-1][1:], [self.best()["value"], self.best()["trial"]]
        )
        bars = [bar for lane in self.ask("/timeline")["lanes"] for bar in lane["bars"]]
        self.assertLess(len(bars), 1500)
        self.assertEqual(sum(bar.get("count", 1) for bar in bars), 1600)

    def test_an_attempt_cut_short_as_it_begins_gets_no_lane_of_its_own(self):
        self.write(steps=1, num_samples=3, space=X, max_concurrent=1)
        self.run_head()
        with closing(sqlite3.connect(self.dir / "experiment.db")) as database, database:
            database.executemany(
                "UPDATE attempts SET worker = 'w', started_at = ?, ended_at = ?, results = ? WHERE trial = ?",
                [(100, 110, 1, 0), (104, 109, 0, 1), (109.99, 110, 0, 2)],
            )
        self.serve()
        lanes = [[bar["trial"] for bar in lane["bars"]] for lane in self.ask("/timeline")["lanes"]]
        self.assertEqual(lanes, [[0, 2], [1]])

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

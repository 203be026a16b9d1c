"""A folder that two hosts share, as on NFS. It is a local one, so NFS's caching is not tested."""

import json

from harness import Case, main
from hosts import Host, connect
from processes import wait_for


class OtherHost(Case):
    def setUp(self):
        super().setUp()
        self.compute = Host(self, "compute")
        self.login = Host(self, "login")
        connect(self.compute, [self.login])
        self.write(steps=6)
        self.held = self.probe.cue("hold", step=4)

    def start_on_compute(self, *words):
        """Returns once three results and their checkpoint are stored."""
        head = self.start_head(*words, prefix=self.compute.prefix)
        self.held.reached()

        def stored():
            status = self.ratchet("status", self.dir, "--json", prefix=self.compute.prefix)
            return json.loads(status.out)["trials"][0]["checkpoint_iteration"] == 3

        wait_for(stored, "the third checkpoint")
        return head

    def on_login(self, command, *words, expect=0):
        return self.ratchet(command, self.dir, *words, expect=expect, prefix=self.login.prefix)

    def hide_the_database_from_login(self):
        for name in ("experiment.db", "experiment.db-wal", "experiment.db-shm"):
            self.login.run("mount", "--bind", "/dev/null", self.dir / name)

    def assert_commands_name_the_host(self, *commands):
        for words in commands:
            self.assertIn("on compute", self.on_login(*words, expect=1).err, words)

    def test_commands_ask_the_live_head_and_leave_the_database_alone(self):
        head = self.start_on_compute("--listen", f"{self.compute.address}:0")
        self.hide_the_database_from_login()
        status = json.loads(self.on_login("status", "--json").out)
        self.assertEqual((status["state"], status["trials"][0]["iteration"]), ("running", 3))
        best = json.loads(self.on_login("best", "--json", "--out", self.root / "best").out)
        self.assertEqual(best["iteration"], 3)
        self.assertTrue((self.root / "best" / "config.json").exists())
        self.assertEqual(len(self.on_login("results", "--format", "jsonl").out.splitlines()), 3)
        self.assertIn("trial 0 was at iteration 3", self.on_login("kill-random-node", "--hard").out)
        self.assertEqual(list(self.dir.glob("staging/copy*")), [])
        self.held.remove()
        head.wait()
        self.assertEqual(self.assert_completed(1, 6)["trials"][0]["preemptions"], 1)

    def test_commands_name_the_host_of_a_head_that_does_not_listen(self):
        self.start_on_compute()
        self.hide_the_database_from_login()
        self.assert_commands_name_the_host(
            ["status"], ["best"], ["results"], ["kill-random-node", "--wait", "1s"]
        )

    def test_commands_name_the_host_of_a_head_behind_a_firewall(self):
        self.start_on_compute("--listen", f"{self.compute.address}:0")
        self.compute.stop_hearing(self.login)
        self.assert_commands_name_the_host(["status"], ["kill-random-node", "--wait", "1s"])

    def test_a_second_head_is_refused_until_the_first_is_dead(self):
        head = self.start_on_compute()
        self.assertIn("on compute", self.run_head(expect=2, prefix=self.login.prefix).err)
        head.kill()
        self.assertEqual(json.loads(self.on_login("status", "--json").out)["state"], "interrupted")
        self.held.remove()
        self.run_head(prefix=self.login.prefix)
        self.assert_completed(1, 6)


if __name__ == "__main__":
    main()

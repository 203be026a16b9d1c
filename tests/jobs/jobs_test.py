"""The entries of `run`, the job's own folder, ranks and secrets."""

import signal
import sys
from pathlib import Path

from harness import PROBE, ends, main
from job_case import COUNTER, JobCase
from processes import send, wait_for

sys.path.append(str(Path(__file__).parents[1] / "chaos"))
from hosts import Host, connect  # noqa: E402

MEETING = """
import os, socket, time
port = int(os.environ["MASTER_PORT"])
if os.environ["RANK"] == "0":
    print("met rank", socket.create_server(("", port)).accept()[0].recv(1).decode())
else:
    while (link := socket.socket()).connect_ex((os.environ["MASTER_ADDR"], port)):
        time.sleep(0.05)
    link.send(os.environ["RANK"].encode())
"""


class Entries(JobCase):
    def test_they_run_in_order_each_in_its_workdir(self):
        (self.project / "src").mkdir()
        place = f"/{self.root.name}"
        self.job(
            [
                {"command": f"echo one > {place}/a; echo made", "workdir": place},
                {"wait": "10ms"},
                "pwd",
                {
                    "command": f'pwd; cat "$A" {place}/a; echo {place}x s3://b{place} "$PWD"{place}',
                    "workdir": "src",
                },
            ],
            env={"A": f"{place}/a"},
        )
        self.run_head(env={"TMPDIR": str(self.root / "a b's")})
        src = self.project / "src"
        expected = f"made\n{self.project}\n{src}\none\none\n{place}x s3://b{place} {src}{place}\n"
        self.assertIn(expected, self.log())
        self.assertFalse(Path(place).exists())
        self.assert_no_orphans()

    def test_a_failing_entry_ends_the_job_with_its_status(self):
        self.job(["sh -c 'exit 7'\necho later", "echo later"])
        self.assertIn("entry 1 of `run` exited with status 7", self.failure().splitlines()[0])
        self.assertNotIn("later", self.log())
        self.job("no-such-program")
        self.assertRegex(self.failure(), "(?s)exited with status 127.*no-such-program")

    def test_its_exports_are_its_checkpoint(self):
        self.job(COUNTER, export={"/out": "kept"}, env=self.counting("/out/n"))
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=3)
        self.ratchet("kill-random-node", self.dir, "--hard")
        self.go.touch()
        head.wait()
        self.assertIn("from 3", self.log())
        self.assertEqual((self.project / "kept/n").read_text(), "6\n")
        self.assertEqual(ends(self.trial()), ["worker_lost", "finished"])

    def test_a_first_report_has_a_checkpoint_although_its_state_was_copied_before(self):
        self.job(
            "echo 1 > {checkpoint_dir}/n; until [ -e go ]; do sleep 0.05; done; ratchet report n=1; exit 1"
        )
        head = self.start_head()
        self.wait_for_trial(checkpoint_iteration=0)
        self.go.touch()
        head.wait(1)
        self.assertEqual(self.trial()["checkpoint_iteration"], 1)

    def test_nothing_outlives_a_killed_worker(self):
        self.job("setsid sleep 1000 & sleep 1000 & echo started; wait")
        head = self.start_head()
        self.wait_for_log("started")
        send([head.pid, self.worker_pid()], signal.SIGKILL)
        self.assert_no_orphans()

    def test_a_trainable_has_data_too(self):
        (self.project / "tools").mkdir()
        (self.project / "tools/probe").symlink_to(PROBE)
        self.write(trainable="/tools/probe", num_samples=2, **{"import": {"/tools": "tools"}})
        self.run_head()
        self.assert_completed(trials=2, steps=6)
        self.write(trainable=["sh", "-c", "exit 9"], max_failures=0, **{"import": {"/tools": "tools"}})
        self.assertIn("exited with status 9 before it called ratchet::serve", self.failure())

    def test_secrets_reach_the_commands_and_nothing_else(self):
        env = {
            "A": {"value": "first-secret", "secret": True},
            "HF_TOKEN": "second-secret",
            "B": {"secret": True},
        }
        self.job(
            'printf first-; sleep 0.1; echo secret; echo "$HF_TOKEN $B"; echo "$A" | rev; exit 3', env=env
        )
        head = self.run_head("--json", expect=1, env={"B": "third-secret"})
        self.assertIn("***\n*** ***\nterces-tsrif\n", self.log())
        for text in [path.read_bytes() for path in self.dir.rglob("*") if path.is_file()]:
            self.assertNotIn(b"-secret", text)
        self.assertNotIn("-secret", head.out + head.err)


class Ranks(JobCase):
    def test_only_the_last_entry_runs_in_every_rank_and_only_rank_0_reports(self):
        show = 'echo "rank $RANK $LOCAL_RANK of $WORLD_SIZE at $MASTER_ADDR"; ratchet report rank=$RANK; '
        python = 'python3 -c \'import os, ratchet; ratchet.report({"rank": int(os.environ["RANK"])})\''
        self.job(["echo setup ${RANK:-alone}", show + python], processes=3)
        self.run_head()
        lines = sorted(line for line in self.log().splitlines() if line.startswith(("setup", "rank", "{")))
        self.assertEqual(lines, [f"rank {n} {n} of 3 at 127.0.0.1" for n in range(3)] + ["setup alone"])
        self.assertEqual([result["metrics"]["rank"] for result in self.results()], [0, 0])

    def test_a_failing_rank_fails_the_attempt_and_every_rank_gets_the_checkpoint(self):
        script = """
        state=$RATCHET_CHECKPOINT_DIR/state
        [ -e "$state" ] && exec echo "rank $RANK has $(cat "$state")"
        save() { echo "saved $1" > "$state"; ratchet report n=$1; }
        [ "$RANK" = 0 ] && save 1 && save 2 && touch go
        while [ "$RANK" != 2 ] || [ ! -e go ]; do sleep 0.05; done
        exit 5
        """
        self.job(script, processes=3)
        self.assertIn("rank 2 exited with status 5", self.failure())
        self.assert_no_orphans()
        self.run_head("--retry-failed")
        for rank in range(3):
            self.assertIn(f"rank {rank} has saved 2", self.log())

    def test_a_notice_waits_for_rank_0_to_save(self):
        script = """
        [ -e /out/state ] && exit
        [ "$RANK" = 0 ] && trap 'sleep 0.3; echo last > /out/state; exit 1' INT
        echo "ready $RANK"
        while :; do sleep 0.05; done
        """
        self.job(script, processes=2, export={"/out": "kept"})
        head = self.start_head()
        wait_for(lambda: self.log().count("ready") == 2, "both ranks")
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual((self.project / "kept/state").read_text(), "last\n")
        self.assertEqual(ends(self.trial()), ["notice", "finished"])
        self.assert_no_orphans()

    def test_a_rank_that_fails_on_another_node_fails_the_attempt(self):
        self.job('[ "$RANK" = 3 ] && exit 8; sleep 1000', nodes=2, processes=2)
        self.run_head(workers=2, expect=1)
        self.assertIn("rank 3 exited with status 8", self.trial()["error"])
        self.assert_no_orphans()

    def test_a_failure_shows_the_log_of_each_node_that_failed_whichever_is_heard_first(self):
        for late in (0, 1):
            self.job(f'[ "$RANK" != {late} ] || sleep 0.3; echo "trouble $RANK"; exit 1', nodes=2)
            self.run_head("--fresh", workers=2, expect=1)
            self.assertRegex(self.trial()["error"], r"(?s)^on node 1, .*trouble 1.*on node 0, .*trouble 0")

    def test_nodes_that_meet_in_one_fixed_folder_share_it(self):
        script = "touch state/$RANK; until [ -e state/0 -a -e state/1 ]; do sleep 0.05; done; echo met"
        self.job(script, nodes=2, checkpoint={"dir": "state"})
        self.run_head(workers=2)
        self.assertIn("met", self.log())

    def test_ranks_on_different_hosts_reach_rank_0(self):
        hub, first, second = (Host(self, name) for name in ("hub", "first", "second"))
        connect(hub, [first, second])
        (self.project / "meet.py").write_text(MEETING)
        self.job("python3 meet.py", nodes=2)
        for local_workers, hosts in {0: [first, second], 1: [first]}.items():
            with self.subTest(local_workers=local_workers):
                self.dir = self.root / f"with-{local_workers}"
                head = self.start_head(
                    "--listen", f"{hub.address}:0", workers=local_workers, prefix=hub.prefix
                )
                wait_for((self.dir / "join.json").exists, "join.json")
                for host in hosts:
                    self.start_worker(prefix=host.prefix)
                head.wait()
                self.assertIn("met rank 1", self.log())


if __name__ == "__main__":
    main()
